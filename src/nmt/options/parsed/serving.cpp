#include "options/parsed/serving.h"

#include <cmath>

#include "options/parsed/translation.h"
#include "options/served_models.h"
#include "text/line_reader.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

size_t bytesIn(const Options& options, const char* name) {
  constexpr double kMegabyte = 1 << 20;
  return std::llround(options.get<float>(name) * kMegabyte);
}

std::chrono::milliseconds timeIn(const Options& options, const char* name) {
  return std::chrono::round<std::chrono::milliseconds>(
      std::chrono::duration<double>(options.get<float>(name)));
}

/// Flags outrank the model's own entry, which outranks the rest of a config. A pair is an
/// exception, as it says what the model is.
ServedModel servedModel(const Options& options, Settings own) {
  ServedModel model{own["models"][0], Options(Command::translate), Options(Command::translate)};
  for (const Flag& flag : allFlags()) {
    const std::string name(flag.name);
    if ((flag.commands & kServe) == 0 || !isOptionOfModel(flag)) continue;
    const bool isIdentity = name == "models" || name == "source-lang" || name == "target-lang";
    if (options.has(name) && (!own.contains(name) || (options.isSet(name) && !isIdentity)))
      own[name] = options.getList<std::string>(name);
    if (!own.contains(name)) continue;
    if (name == "languages") {
      for (const std::string& entry : own[name]) {
        for (const std::string_view code : splitAt(entry, ',')) model.languages.emplace_back(code);
      }
    } else {
      (mayChangeAfterLoading(flag) ? model.use : model.loading).set(name, own[name]);
    }
  }
  // What a translator logs about its lines may quote them.
  model.loading.set("log-level", "off");
  return model;
}

std::vector<std::string> apiKeysOf(const Options& options) {
  auto keys = options.getList<std::string>("api-key");
  for (const std::string& key : keys) {
    if (isBlank(key)) throwError("option 'api-key' is empty");
  }
  const auto file = options.get<std::string>("api-key-file");
  // A shell variable that is not set must not leave the server open.
  if (file.empty() && options.isSet("api-key-file")) throwError("option 'api-key-file' is empty");
  if (file.empty()) return keys;
  const size_t given = keys.size();
  LineReader reader(file);
  for (std::string line; reader.next(line);) {
    const std::string_view key = trimmed(line);
    if (!key.empty() && !key.starts_with('#')) keys.emplace_back(key);
  }
  if (keys.size() == given) throwError("{} holds no API key", file);
  return keys;
}

}  // namespace

ServerLimits::ServerLimits(const Options& options)
    : textSize(bytesIn(options, "max-text-size")),
      fileSize(bytesIn(options, "max-file-size")),
      documentSize(bytesIn(options, "max-document-size")),
      texts(options.get<size_t>("max-texts")),
      lines(options.get<size_t>("max-lines")),
      requests(options.get<size_t>("max-requests")),
      queueSize(bytesIn(options, "max-queue-size")),
      connections(options.get<size_t>("max-connections")),
      downloadsSize(bytesIn(options, "max-downloads-size")),
      idleTime(timeIn(options, "idle-timeout")),
      downloadTime(timeIn(options, "download-timeout")) {
  if (queueSize < std::max(textSize, fileSize))
    throwError("option 'max-queue-size' is less than 'max-text-size' or 'max-file-size'");
}

ServingOptions::ServingOptions(const Options& options)
    : log(options),
      host(options.get<std::string>("host")),
      port(options.get<int>("port")),
      apiKeys(apiKeysOf(options)),
      allowsAnonymous(options.get<bool>("allow-anonymous")),
      publicUrl(options.get<std::string>("public-url")),
      origins(options.getList<std::string>("allow-origin")),
      limits(options) {
  for (Settings& own : modelsInOption(options.getList<std::string>("models")))
    models.push_back(servedModel(options, std::move(own)));
  if (models.empty()) throwError("option 'models' needs a model, as in -m en-de=MODEL");
}

}  // namespace weft::nmt
