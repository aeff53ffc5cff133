#include "documents/formats.h"

#include <algorithm>
#include <filesystem>

#include "documents/errors.h"
#include "documents/scanning.h"
#include "text/byte_source.h"
#include "text/file_kinds.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

struct DocumentFormat {
  std::string_view name, suffixes;
  DocumentReader* read;
};

constexpr DocumentFormat kDocumentFormats[] = {
    {"html", ".html .htm .xhtml", readHtml},
    {"xml", ".xml .dita", readXml},
    {"markdown", ".md .markdown", readMarkdown},
    {"srt", ".srt", readSrt},
    {"vtt", ".vtt", readVtt},
    {"po", ".po .pot", readPo},
    {"xliff", ".xlf .xliff", readXliff},
    {"docx", ".docx", readDocx},
    {"tsv", "", readTsv},
};

}  // namespace

std::string_view formatOfFile(const std::string& file) {
  const std::string suffix = lowerCase(std::filesystem::path(unpackedName(file)).extension());
  for (const DocumentFormat& format : kDocumentFormats) {
    if (isNamedIn(format.suffixes, suffix)) return format.name;
  }
  return "text";
}

std::vector<std::string_view> documentSuffixes() {
  std::vector<std::string_view> suffixes;
  for (const DocumentFormat& format : kDocumentFormats)
    std::ranges::copy(splitAt(format.suffixes, ' '), std::back_inserter(suffixes));
  return suffixes;
}

DocumentReader* readerOf(std::string_view format) {
  const auto* found = std::ranges::find(kDocumentFormats, format, &DocumentFormat::name);
  return found == std::end(kDocumentFormats) ? nullptr : found->read;
}

std::string readDocumentBytes(const std::string& file) {
  requireKind(file, FileRole::document);
  std::string bytes;
  for (ByteSource source(file); source.appendTo(bytes);) requireDocumentSize(file, bytes.size());
  return bytes;
}

}  // namespace weft::nmt
