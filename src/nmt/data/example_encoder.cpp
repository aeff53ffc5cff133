#include "data/example_encoder.h"

#include <algorithm>

#include "data/seeds.h"
#include "model/lexicon.h"
#include "text/sentences.h"

namespace weft::nmt {
namespace {

/// Of the source and the target.
std::vector<float> samplingAlphas(const Options& options) {
  std::vector<float> alphas = options.getList<float>("sentencepiece-alphas");
  if (alphas.size() > 2) throwError("option 'sentencepiece-alphas' takes one value for each side");
  alphas.resize(2);
  if (isLanguageModel(options)) alphas[1] = alphas[0];
  return alphas;
}

bool weighsWords(const Options& options) {
  return options.get<std::string>("data-weighting-type") == "word";
}

/// Where the tokens of a text end up in a sentence that may be cropped, and reversed.
struct TokenPlaces {
  TokenPlaces(const Sentence& whole, size_t maxLength, bool isReversed)
      : tokens(whole.size() - 1), kept(std::min(tokens, maxLength - 1)), reversed(isReversed) {}

  std::optional<uint32_t> of(size_t token) const {
    if (token == tokens) return kept;  // </s>
    if (token >= kept) return std::nullopt;
    return reversed ? kept - 1 - token : token;
  }

  Sentence cropped(Sentence whole) const {
    const auto first = whole.begin() + static_cast<std::ptrdiff_t>(reversed ? 0 : kept);
    whole.erase(first, first + static_cast<std::ptrdiff_t>(tokens - kept));
    return whole;
  }

  size_t tokens, kept;
  bool reversed;
};

std::vector<AlignmentPoint> placedPoints(std::string_view line, const TokenPlaces& source,
                                         const TokenPlaces& target) {
  std::vector<AlignmentPoint> points = parseAlignment(line, source.tokens + 1, target.tokens + 1);
  points.push_back({static_cast<uint32_t>(source.tokens), static_cast<uint32_t>(target.tokens)});
  std::vector<AlignmentPoint> placed;
  for (const AlignmentPoint point : points) {
    const std::optional<uint32_t> from = source.of(point.source);
    const std::optional<uint32_t> to = target.of(point.target);
    if (from && to) placed.push_back({*from, *to});
  }
  return placed;
}

std::vector<float> placedWeights(std::string_view line, const TokenPlaces& target, bool byWord) {
  const std::vector<float> weights = parseWeights(line, target.tokens + 1, byWord);
  std::vector<float> placed(target.kept + 1);
  for (size_t token = 0; token < weights.size(); ++token) {
    if (const std::optional<uint32_t> place = target.of(token)) placed[*place] = weights[token];
  }
  return placed;
}

}  // namespace

void checkAnnotations(const Options& options, const Columns& columns) {
  const std::vector<float> alphas = samplingAlphas(options);
  if ((columns.alignment && std::ranges::max(alphas) > 0) ||
      (columns.weights && weighsWords(options) && alphas[1] > 0))
    throwError(
        "option 'sentencepiece-alphas' changes the tokens that alignments and weights count");
  if (columns.alignment && isLanguageModel(options))
    throwError("option 'guided-alignment' needs a model with a source");
}

EncodedRows encodeRows(const System& system, const Columns& columns,
                       const std::vector<NumberedRow>& rows, uint64_t seed) {
  const Options& options = system.options;
  const auto prefix = options.get<std::string>("source-prefix");
  std::vector<std::string> texts[2];
  for (const NumberedRow& row : rows) {
    texts[0].push_back(withPrefix(prefix, row.columns[columns.source]));
    texts[1].push_back(row.columns[columns.target]);
  }
  const std::vector<float> alphas = samplingAlphas(options);
  const std::vector<Sentence> targets = system.target.sample(texts[1], alphas[1], seedOf(seed, 1));
  const std::vector<Sentence> sources =
      isLanguageModel(options) ? targets
                               : system.source.sample(texts[0], alphas[0], seedOf(seed, 0));

  const auto maxLength = options.get<size_t>("max-length");
  const bool crops = options.get<bool>("max-length-crop");
  const bool isReversed = options.get<bool>("right-left");
  const bool byWord = weighsWords(options);
  EncodedRows encoded{.counts = {rows.size()}};
  Examples& examples = encoded.examples;
  for (size_t i = 0; i < rows.size(); ++i) {
    const TokenPlaces source(sources[i], maxLength, isReversed);
    const TokenPlaces target(targets[i], maxLength, isReversed);
    const bool isEmpty = source.tokens == 0 || target.tokens == 0;
    const bool isLong = !isEmpty && std::max(source.tokens, target.tokens) >= maxLength;
    encoded.counts = encoded.counts + LineCounts{0, isLong, isEmpty};
    if (isEmpty || (isLong && !crops)) continue;

    const auto annotate = [&](std::optional<size_t> column, auto& list, const auto& parse) {
      try {
        if (column) list.push_back(parse(rows[i].columns[*column]));
      } catch (const Error& cause) {
        throwError("{}:{}: {}", columns.fileOf(column.value_or(0)), rows[i].line, cause.what());
      }
    };
    annotate(columns.alignment, examples.alignments,
             [&](std::string_view line) { return placedPoints(line, source, target); });
    annotate(columns.weights, examples.weights,
             [&](std::string_view line) { return placedWeights(line, target, byWord); });
    examples.pairs.source.add(source.cropped(sources[i]));
    examples.pairs.target.add(target.cropped(targets[i]));
  }
  return encoded;
}

}  // namespace weft::nmt
