#include "options/parsed/search.h"

#include <fmt/format.h>

#include <map>

#include "options/values.h"

namespace weft::nmt {
namespace {

Sampling samplingOf(const Options& options) {
  using Method = Sampling::Method;
  const std::map<std::string, Sampling> methods{{"full", {Method::full}},
                                                {"topk", {Method::topk, 10}},
                                                {"nucleus", {Method::nucleus, 0.9f}},
                                                {"epsilon", {Method::epsilon, 0.02f}}};
  const auto words = options.getList<std::string>("output-sampling");
  if (words.empty() || words[0].empty() || words[0] == "false") return {};
  const auto refuse = [&] {
    throwError(
        "option 'output-sampling' takes 'full [T]', 'topk [K [T]]', 'nucleus [P [T]]' or 'epsilon "
        "[P [T]]' with positive numbers, not '{}'",
        fmt::to_string(fmt::join(words, " ")));
  };
  const std::string method = words[0] == "true" ? "full" : words[0];
  if (!methods.contains(method)) refuse();
  Sampling sampling = methods.at(method);
  std::vector<float*> slots{&sampling.parameter, &sampling.temperature};
  if (method == "full") slots.erase(slots.begin());
  for (size_t i = 1; i < words.size(); ++i) {
    const double number = parseNumber(words[i]).value_or(0);
    if (i > slots.size() || number <= 0) refuse();
    *slots[i - 1] = static_cast<float>(number);
  }
  return sampling;
}

}  // namespace

SearchOptions searchOptionsOf(const Options& options, SearchOptions search, bool aligns) {
  search.beamSize = options.get<size_t>("beam-size");
  search.normalize = options.get<float>("normalize");
  search.wordPenalty = options.get<float>("word-penalty");
  search.maxLengthFactor = options.get<float>("max-length-factor");
  search.minLength = options.get<size_t>("min-output-length");
  search.maxLength = options.get<size_t>("max-output-length");
  search.allowUnknown = options.get<bool>("allow-unk");
  search.repetitionPenalty = options.get<float>("repetition-penalty");
  search.noRepeatNgram = options.get<size_t>("no-repeat-ngram-size");
  search.alignment = aligns;
  if (options.command() != Command::translate) return search;
  search.allowSpecial = options.get<bool>("allow-special");
  search.skipSoftmax = options.get<bool>("skip-cost");
  search.sampling = samplingOf(options);
  return search;
}

}  // namespace weft::nmt
