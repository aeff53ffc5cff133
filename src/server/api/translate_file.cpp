// POST /translate_file
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "api/documents.h"
#include "api/endpoints.h"
#include "api/languages.h"
#include "documents/formats.h"
#include "text/characters.h"
#include "text/tokens.h"

namespace weft::server {
namespace {

/// A client's name for its file picks the format and names the download. It is never a path.
std::filesystem::path checkedName(std::string_view given) {
  constexpr size_t kLongest = 255;
  given.remove_prefix(given.find_last_of("/\\") + 1);
  if (given.size() > kLongest)
    throwError("Invalid request: the file's name has more than {} bytes", kLongest);
  std::string name = nmt::wellFormed(given);
  std::ranges::replace_if(name, [](unsigned char c) { return c < ' '; }, '_');
  const std::vector<std::string_view> suffixes = acceptedSuffixes();
  if (std::ranges::count(suffixes, nmt::lowerCase(std::filesystem::path(name).extension())) == 0) {
    throwError("Invalid request: file format not supported; the name '{}' ends in none of {}", name,
               fmt::to_string(fmt::join(suffixes, " ")));
  }
  return name;
}

}  // namespace

Response translateFile(Call& call) {
  Service& service = call.service;
  if (!nmt::lowerCase(call.request.contentType).starts_with("multipart/form-data"))
    throwError("Invalid request: a file has to come in multipart/form-data");
  Fields fields(call.request, service.limits.texts);
  std::string().swap(call.request.body);
  service.access.requireKey(call.request, fields.text("api_key"));
  Fields::File file = fields.takeFile();
  const LanguageChoice choice(service.catalogue, fields);
  const std::filesystem::path name = checkedName(file.name);
  const std::string format(nmt::formatOfFile(name));
  const size_t size =
      format == "docx" ? nmt::markupSizeOfDocx(file.bytes, name) : file.bytes.size();
  requireSize("The text of " + name.string(), size, service.limits.documentSize);
  const size_t glossarySize = fields.text("glossary").size();
  requireSize("The glossary", glossarySize, service.limits.textSize);

  const Turns::Turn turn(service.turns, size + glossarySize, call.poll);
  service.downloads.requireCapacity();
  const std::vector<nmt::Term> terms = fields.terms("glossary");
  const std::string sample = Survey(service.limits).add(format, name, file.bytes);
  const Source source = choice.sourcesOf(service.detector, {sample})[0];
  const Catalogue::Route route = service.catalogue.route(source.language, choice.target);
  if (route.empty() && !choice.source) {
    throwError("{} seems to be in {} already; name its source language to translate it",
               name.string(), service.catalogue.nameOf(choice.target));
  }
  nmt::Translation whole;
  whole.text = std::move(file.bytes);
  if (!route.empty()) {
    whole = service.catalogue.translator(route, {format == "text" ? "" : format}, terms)
                .translateDocument(name, std::move(whole.text), call.poll);
  }
  service.metrics.translatedBytes += size;

  const std::string secret =
      service.downloads.add(name.stem().string() + '.' + service.catalogue.codeOf(choice.target) +
                                name.extension().string(),
                            std::move(whole.text));
  Json answer{
      {"translatedFileUrl", service.access.baseUrl(call.request) + "/download_file/" + secret}};
  if (!choice.source) answer["detectedLanguage"] = jsonOf(service.catalogue, source);
  for (const std::string& warning : whole.warnings)
    answer["warnings"].push_back({{"message", warning}});
  return responseOf(answer);
}

}  // namespace weft::server
