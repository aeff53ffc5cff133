#include "api/languages.h"

namespace weft::server {

LanguageChoice::LanguageChoice(const Catalogue& catalogue, const Fields& fields) {
  const std::string from = fields.requiredText("source");
  const std::string into = fields.requiredText("target");
  if (from != "auto") source = catalogue.require(from);
  target = catalogue.require(into);
}

std::vector<Source> LanguageChoice::sourcesOf(const Detector& detector,
                                              const std::vector<std::string>& texts) const {
  if (!source) return detector.sourcesOf(texts, target);
  return {texts.size(), Source{*source}};
}

Json jsonOf(const Guess& guess) {
  return {{"confidence", guess.confidence}, {"language", guess.code}};
}

Json jsonOf(const Catalogue& catalogue, const Source& source) {
  return jsonOf({catalogue.codeOf(source.language), source.confidence});
}

}  // namespace weft::server
