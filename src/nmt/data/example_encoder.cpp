#include "data/example_encoder.h"

#include <algorithm>
#include <set>

#include "data/recasing.h"
#include "data/seeds.h"
#include "prose/words.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

/// Where the tokens of a text end up in a sentence that may be cropped, reversed, and put after
/// `before` other tokens.
struct TokenPlaces {
  TokenPlaces(const Sentence& whole, size_t maxLength, bool isReversed, size_t before)
      : tokens(whole.size() - 1),
        kept(std::min(tokens, maxLength - 1)),
        first(before),
        reversed(isReversed) {}

  std::optional<uint32_t> of(size_t token) const {
    if (token == tokens) return first + kept;  // </s>
    if (token >= kept) return std::nullopt;
    return first + (reversed ? kept - 1 - token : token);
  }

  size_t length() const { return first + kept + 1; }

  Sentence cropped(Sentence whole) const {
    const auto start = whole.begin() + static_cast<std::ptrdiff_t>(reversed ? 0 : kept);
    whole.erase(start, start + static_cast<std::ptrdiff_t>(tokens - kept));
    return whole;
  }

  size_t tokens, kept, first;
  bool reversed;
};

/// For each token that annotations count, the drawn pieces that it has become.
using Overlaps = std::vector<PieceRange>;

std::vector<uint32_t> placesOf(PieceRange pieces, const TokenPlaces& sentence) {
  std::vector<uint32_t> places;
  for (uint32_t piece = pieces.first; piece < pieces.last; ++piece) {
    if (const std::optional<uint32_t> place = sentence.of(piece)) places.push_back(*place);
  }
  return places;
}

std::vector<AlignmentPoint> placedPoints(std::string_view line, const TokenPlaces& source,
                                         const Overlaps& ofSource, const TokenPlaces& target,
                                         const Overlaps& ofTarget) {
  std::vector<AlignmentPoint> points = parseAlignment(line, ofSource.size(), ofTarget.size());
  points.push_back(
      {static_cast<uint32_t>(ofSource.size() - 1), static_cast<uint32_t>(ofTarget.size() - 1)});
  std::vector<AlignmentPoint> placed;
  // A drawn piece may span two tokens that have the same partner.
  std::set<std::pair<uint32_t, uint32_t>> seen;
  for (const AlignmentPoint point : points) {
    for (const uint32_t from : placesOf(ofSource[point.source], source)) {
      for (const uint32_t to : placesOf(ofTarget[point.target], target)) {
        if (seen.emplace(from, to).second) placed.push_back({from, to});
      }
    }
  }
  return placed;
}

std::vector<float> placedWeights(std::string_view line, const TokenPlaces& target,
                                 const Overlaps& overlaps) {
  const std::vector<float> weights = parseWeights(line, overlaps.size(), true);
  std::vector<float> placed(target.first, 1);
  placed.resize(target.length());
  for (size_t token = 0; token < weights.size(); ++token) {
    for (const uint32_t place : placesOf(overlaps[token], target)) placed[place] = weights[token];
  }
  return placed;
}

/// A pair's texts as the model gets them, in the case that its position in the epoch has.
struct CasedPair {
  CasedPair(const Framing& framing, const DataOptions& options, uint64_t position,
            const std::string& sourceLine, const std::string& targetLine)
      : source(framing.sourceOf(sourceLine)), target(targetLine) {
    const size_t capitals = options.capitalsEvery;
    const bool isInCapitals = capitals > 0 && (position + 1) % capitals == 0;
    const bool isTitle = options.titleCaseEvery > 0 && position % options.titleCaseEvery == 0;
    if (!isInCapitals && !isTitle) return;
    originals[0] = source.text;
    const size_t markers = framing.lengthOfMarkers(sourceLine);
    const std::string text = sourceLine.substr(markers);
    source = framing.sourceOf(sourceLine.substr(0, markers) +
                              (isInCapitals ? composed(inUpperCase(text, framing.sourceTag()))
                                            : inEnglishTitleCase(text)));
    if (!isInCapitals) return;
    originals[1] = targetLine;
    target = composed(inUpperCase(targetLine, framing.targetTag()));
  }

  Framing::Source source;
  std::string target;
  /// The source and the target as the corpus has them, or nothing for one that has kept its case.
  std::string originals[2];
};

/// Annotations count the tokens of the corpus's own text, whatever case the model gets.
void countOriginalTokens(const Vocabulary& vocabulary, const std::string& original,
                         const std::string& recased, Overlaps& overlaps) {
  if (original.empty()) return;
  Overlaps ofOriginal = tokensAfterRecasing(vocabulary, original, recased);
  for (PieceRange& range : ofOriginal) {
    if (range.first < range.last)
      range = {overlaps[range.first].first, overlaps[range.last - 1].last};
  }
  overlaps = std::move(ofOriginal);
}

}  // namespace

EncodedRows encodeRows(const System& system, const DataOptions& options, const Columns& columns,
                       const std::vector<NumberedRow>& rows, uint64_t seed) {
  const Framing& framing = *system.framing;
  const bool countsTokens = columns.alignment || (columns.weights && options.weighsWords) ||
                            options.alphas[0] > 0 || options.alphas[1] > 0;
  if (system.text.isPrompted && countsTokens)
    throwError(
        "a language model's tokens depend on its prompt, so it takes no guided alignment, no "
        "weights for words and no sampled pieces");
  const Sentence& prompt = framing.prompt();
  const size_t opening = framing.targetOf({}).size();
  std::vector<CasedPair> cased;
  std::vector<std::string> texts[2];
  for (const NumberedRow& row : rows) {
    try {
      cased.emplace_back(framing, options, row.position, composed(row.columns[columns.source]),
                         composed(row.columns[columns.target]));
    } catch (const Error& cause) {
      throwError("{}:{}: {}", columns.fileOf(columns.source), row.line, cause.what());
    }
    texts[0].push_back(cased.back().source.text);
    texts[1].push_back(cased.back().target);
  }
  const bool hasSource = system.files.texts == 2;
  const bool byWord = columns.weights && options.weighsWords;
  std::vector<Overlaps> ofSources, ofTargets;
  const std::vector<Sentence> targets =
      system.target.sample(texts[1], options.alphas[hasSource ? 1 : 0], seedOf(seed, 1),
                           columns.alignment || byWord ? &ofTargets : nullptr);
  const std::vector<Sentence> sources =
      hasSource ? system.source.sample(texts[0], options.alphas[0], seedOf(seed, 0),
                                       columns.alignment ? &ofSources : nullptr)
                : targets;

  const size_t maxLength = system.limit.tokens;
  const bool isReversed = system.files.isReversed;
  EncodedRows encoded{.counts = {rows.size()}};
  Examples& examples = encoded.examples;
  for (size_t i = 0; i < rows.size(); ++i) {
    const Framing::Source& framed = cased[i].source;
    const TokenPlaces source(sources[i], maxLength, isReversed, framed.before.size());
    const TokenPlaces target(targets[i], maxLength, isReversed, opening);
    const bool isEmpty = source.tokens == 0 || target.tokens == 0;
    const bool isLong = !isEmpty && std::max(source.tokens, target.tokens) >= maxLength;
    encoded.counts = encoded.counts + LineCounts{0, isLong, isEmpty};
    if (isEmpty || (isLong && !system.limit.crops)) continue;

    const Sentence answer = framing.targetOf(target.cropped(targets[i]));
    if (columns.alignment)
      countOriginalTokens(system.source, cased[i].originals[0], texts[0][i], ofSources[i]);
    if (columns.alignment || byWord)
      countOriginalTokens(system.target, cased[i].originals[1], texts[1][i], ofTargets[i]);
    const auto annotate = [&](std::optional<size_t> column, auto& list, const auto& parse) {
      try {
        if (column) list.push_back(parse(rows[i].columns[*column]));
      } catch (const Error& cause) {
        throwError("{}:{}: {}", columns.fileOf(column.value_or(0)), rows[i].line, cause.what());
      }
    };
    annotate(columns.alignment, examples.alignments, [&](std::string_view line) {
      // The points count the tokens of the line, and not those of a prefix.
      const Sentence prefix = system.source.encode(framed.added);
      const auto own =
          std::span(ofSources[i]).subspan(std::min(prefix.size(), ofSources[i].size()) - 1);
      return placedPoints(line, source, {own.begin(), own.end()}, target, ofTargets[i]);
    });
    annotate(columns.weights, examples.weights, [&](std::string_view line) {
      return byWord ? placedWeights(line, target, ofTargets[i])
                    : parseWeights(line, answer.size(), false);
    });
    examples.pairs.source.add(framed.around(source.cropped(sources[i])));
    examples.pairs.target.add(answer);
    if (!prompt.empty()) examples.pairs.prompts.add(prompt);
  }
  return encoded;
}

}  // namespace weft::nmt
