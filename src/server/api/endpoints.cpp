// The table of endpoints, and those that need no model.
#include "api/endpoints.h"

#include <fmt/format.h>

#include "api/documents.h"
#include "api/languages.h"
#include "assets.h"

namespace weft::server {
namespace {

Json describe(const Catalogue& catalogue, size_t language) {
  return {{"code", catalogue.codeOf(language)}, {"name", catalogue.nameOf(language)}};
}

Response listLanguages(Call& call) {
  const Catalogue& catalogue = call.service.catalogue;
  Json all = Json::array();
  for (size_t source = 0; source < catalogue.languages().size(); ++source) {
    Json& targets = all.emplace_back(describe(catalogue, source))["targets"] = Json::array();
    for (const size_t target : catalogue.targetsOf(source))
      targets.push_back(catalogue.codeOf(target));
  }
  return responseOf(all);
}

Response detect(Call& call) {
  Service& service = call.service;
  const Turns::Turn turn(service.turns, call.request.body.size(), call.poll);
  const Fields fields(call.request, service.limits.texts);
  service.access.requireKey(call.request, fields.text("api_key"));
  std::vector<Guess> guesses =
      service.detector.guesses(fmt::to_string(fmt::join(fields.requiredTexts("q"), "\n")));
  // Clients take the first entry without looking.
  if (guesses.empty()) guesses = {{service.catalogue.codeOf(service.catalogue.firstPair().first)}};
  Json all;
  for (const Guess& guess : guesses) all.push_back(jsonOf(guess));
  return responseOf(all);
}

Response settings(Call& call) {
  const Service& service = call.service;
  const auto [source, target] = service.catalogue.firstPair();
  constexpr int kNoLimit = -1;
  constexpr int kMillisecondsAfterTyping = 250;
  return responseOf({{"charLimit", kNoLimit},
                     {"frontendTimeout", kMillisecondsAfterTyping},
                     {"apiKeys", service.access.needsKey()},
                     {"keyRequired", service.access.needsKey()},
                     {"suggestions", false},
                     {"filesTranslation", true},
                     {"supportedFilesFormat", acceptedSuffixes()},
                     {"language",
                      {{"source", describe(service.catalogue, source)},
                       {"target", describe(service.catalogue, target)}}}});
}

Response health(Call& call) {
  call.service.requireRunning();
  return responseOf({{"status", "ok"}});
}

Response metrics(Call& call) {
  const Service& service = call.service;
  service.access.requireKey(call.request, Fields(call.request, 0).text("api_key"));
  return {"text/plain; version=0.0.4; charset=utf-8",
          service.metrics.report({service.connections, service.queue.requests(),
                                  service.queue.bytes(), service.downloads.bytes()})};
}

Response download(Call& call) {
  const std::string& path = call.request.path;
  return call.service.downloads.fetch(path.substr(path.rfind('/') + 1));
}

Response description(Call& /*call*/) {
  Json all = Json::parse(assetNamed("openapi.json"));
  all["info"]["version"] = nmt::version();
  return responseOf(all);
}

Response asset(std::string_view name, const std::string& type) {
  return {type + "; charset=utf-8", std::string(assetNamed(name))};
}

using Limits = nmt::ServerLimits;

constexpr Endpoint kEndpoints[] = {
    {"POST", "/translate", translateTexts, &Limits::textSize},
    {"POST", "/translate_file", translateFile, &Limits::fileSize},
    {"POST", "/detect", detect, &Limits::textSize},
    {"GET", "/download_file/", download},
    {"GET", "/languages", listLanguages},
    {"GET", "/frontend/settings", settings},
    {"GET", "/health", health},
    {"GET", "/metrics", metrics},
    {"GET", "/openapi.json", description},
    {"GET", "/", [](Call&) { return asset("index.html", "text/html"); }},
    {"GET", "/page.css", [](Call&) { return asset("page.css", "text/css"); }},
    {"GET", "/page.js", [](Call&) { return asset("page.js", "text/javascript"); }},
    {"GET", "/panes.js", [](Call&) { return asset("panes.js", "text/javascript"); }},
    {"GET", "/icon.svg", [](Call&) { return asset("icon.svg", "image/svg+xml"); }},
};

}  // namespace

const Endpoint* endpointAt(std::string_view path) {
  if (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  for (const Endpoint& own : kEndpoints) {
    const bool takesName = own.path.size() > 1 && own.path.ends_with('/');
    if (takesName ? path.starts_with(own.path) : path == own.path) return &own;
  }
  return nullptr;
}

}  // namespace weft::server
