#include "options/parsed/generation.h"

#include <algorithm>

#include "options/flags.h"

namespace weft::nmt {
namespace {

/// The user's choice, or else the model's, or else weft's.
struct RankedOptions {
  template <class T>
  T get(const std::string& name, T usual) const {
    return given.has(name)      ? given.get<T>(name)
           : defaults.has(name) ? defaults.get<T>(name)
                                : usual;
  }

  const Options& given;
  const Options& defaults;
};

Sampling filteredSamplingOf(const RankedOptions& options) {
  constexpr size_t kUsualTopK = 50;  // as in Transformers
  const bool isImplied = std::ranges::any_of(
      std::initializer_list<const char*>{"temperature", "top-k", "top-p", "min-p"},
      [&](const char* name) { return options.given.has(name); });
  const bool samples = options.given.has("do-sample")
                           ? options.given.get<bool>("do-sample")
                           : isImplied || options.get("do-sample", false);
  const float temperature = options.get("temperature", 1.f);
  if (!samples || temperature == 0) return {};
  const size_t topK = options.get("top-k", kUsualTopK);
  return {.method = Sampling::Method::filtered,
          .temperature = temperature,
          .topK = topK == 0 ? SIZE_MAX : topK,
          .topP = options.get("top-p", 1.f),
          .minP = options.get("min-p", 0.f)};
}

}  // namespace

GenerationOptions::GenerationOptions(const Options& options, const Options& defaults,
                                     SearchOptions rules)
    : search(std::move(rules)),
      hasOwnLimit(options.has("max-new-tokens")),
      seed(options.get<size_t>("seed")),
      isChat(options.get<bool>("chat")),
      system(options.get<std::string>("system")),
      input(options.get<std::string>("input")),
      output(options.get<std::string>("output")),
      batchSize(options.has("mini-batch") ? options.get<size_t>("mini-batch") : 0) {
  if (const auto thinking = options.get<std::string>("thinking"); thinking != "auto")
    thinks = thinking == "true";
  if (options.has("prompt")) prompt = options.get<std::string>("prompt");

  // A model that was not tuned to answer never stops by itself.
  constexpr size_t kUsualLimit = 4096;
  const RankedOptions ranked{options, defaults};
  const size_t least = ranked.get("min-new-tokens", size_t{0});
  search.beamSize = 1;
  search.minLength = least + 1;
  search.maxLength = std::max(ranked.get("max-new-tokens", kUsualLimit), hasOwnLimit ? 0 : least);
  search.leastLimit = search.maxLength;
  search.sampling = filteredSamplingOf(ranked);
  search.repetitionPenalty = ranked.get("repetition-penalty", 1.f);
  search.noRepeatNgram = ranked.get("no-repeat-ngram-size", size_t{0});
  search.framingWords = 0;
  search.continuesSource = search.allowUnknown = search.allowSpecial = search.allowUnused = true;
}

Options withGenerationChanges(Options options, const Options& changes) {
  for (const Flag& flag : allFlags()) {
    const std::string name(flag.name);
    if ((flag.commands & kGenerate) == 0 || !changes.has(name)) continue;
    if (flag.section != Section::prompt && flag.section != Section::generation && name != "seed")
      throwError("option '{}' cannot change once the model is loaded", name);
    options.set(name, changes.getList<std::string>(name));
  }
  return options;
}

}  // namespace weft::nmt
