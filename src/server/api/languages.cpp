#include "api/languages.h"

namespace weft::server {

LanguageChoice::LanguageChoice(const Catalogue& catalogue, const Fields& fields) {
  const std::string from = fields.requiredText("source");
  const std::string into = fields.requiredText("target");
  if (from != "auto") source = catalogue.require(from);
  target = catalogue.require(into);
}

std::vector<Guess> LanguageChoice::sourcesOf(const Detector& detector,
                                             const std::vector<std::string>& texts) const {
  if (!source) return detector.sourcesOf(texts, target);
  return {texts.size(), {.language = source}};
}

Json jsonOf(const Guess& guess) {
  return {{"confidence", guess.confidence}, {"language", guess.code}};
}

}  // namespace weft::server
