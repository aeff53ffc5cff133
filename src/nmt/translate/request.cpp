#include "translate/request.h"

#include <algorithm>

#include "system/generation.h"

namespace weft::nmt {
namespace {

// A new one looks through the whole vocabulary.
Ptr<const Framing> framingFor(const System& system, const LanguageOptions& languages,
                              const Request* like) {
  const Ptr<const Framing>& known = like ? like->framing : system.framing;
  if (languages == known->options()) return known;
  return New<const Framing>(system.text, system.source, system.target, languages);
}

}  // namespace

Request::Request(Ptr<LineJob> shared, TranslationOptions own, Ptr<const Glossary> terms,
                 const Request* like)
    : job(std::move(shared)),
      system(job->system()),
      options(std::move(own)),
      framing(framingFor(system, options.languages, like)),
      glossary(std::move(terms)),
      protection(options.protectedPatterns, !system.source.cutsText()),
      prose{job->alphabet(), glossary.get(), withoutSubtags(framing->sourceTag()),
            withoutSubtags(framing->targetTag())},
      cutting{
          options.splitsSentences ? &SentenceRules::of(prose.sourceLanguage) : nullptr,
          std::min(options.splitsSentences ? options.longestSentence : SIZE_MAX,
                   system.limit.tokens),
          [&source = system.source](std::string_view text) { return source.encode(text).size(); }} {
  // One word may need a whole phrase, whatever the factor says.
  constexpr size_t kLeastLimit = 32;
  // Shorter runs recur in sound sentences.
  constexpr size_t kBlockedRun = 4;
  SearchOptions rules = withRulesOf(*framing, *options.search);
  options.search = New<const SearchOptions>(rules);
  if (!options.hasOwnLengthFactor) rules.leastLimit = kLeastLimit;
  search = New<const SearchOptions>(rules);
  if (rules.noRepeatNgram == 0 || rules.noRepeatNgram > kBlockedRun)
    rules.noRepeatNgram = kBlockedRun;
  if (!options.hasOwnLengthFactor) {
    rules.leastLimit *= 2;
    rules.maxLengthFactor *= 2;
  }
  searchAgain = New<const SearchOptions>(rules);
}

}  // namespace weft::nmt
