#include <algorithm>
#include <cmath>
#include <utility>

#include "decode/word_rules.h"
#include "weft/operators.h"

namespace weft::nmt {
namespace {

// With the very bits that `topkLogSoftmax` gives, as a sentence meets either, by its neighbours.
Expr logProbabilities(const Expr& logits) {
  const Expr ofBest = std::get<0>(topkLogSoftmax(logits, 1));
  return logits - max(logits, -1) + ofBest;
}

}  // namespace

struct BeamSearch::State {
  /// What lasts from one `clear()` of the graph to the next.
  struct Round {
    std::vector<Beam> beams;
    size_t sourceWords = 0;
    Survivors survivors;
    Arrivals arrivals;
    std::vector<UPtr<Decoder>> decoders;
    Expr bans;
  };

  State(std::vector<Member> members, Ptr<ExpressionGraph> owner, const Vocabulary& target,
        const SearchOptions& given)
      : ensemble(std::move(members)),
        graph(std::move(owner)),
        options(given),
        end(target.endOfSentence()),
        rules(target, options) {}

  void switchTo(size_t model) const {
    if (ensemble.size() > 1 || !ensemble[0].nameSpace.empty())
      graph->switchParams(ensemble[model].nameSpace);
  }

  /// Takes tasks while there is room, and returns whether there may be more.
  bool admit(Round& round, const Feed& feed, const SearchRoom& room) const {
    while (round.beams.size() < room.sentences && round.sourceWords < room.sourceWords) {
      std::optional<SearchTask> task = feed();
      if (!task) return false;
      for (const std::vector<Word>* words : {&task->guidance.prefix, &task->guidance.shortlist}) {
        if (!words->empty() && std::ranges::max(*words) >= rules.bans().size())
          throwError("beamSearch: a prefix or shortlist has a word that the vocabulary lacks");
      }
      Beam beam(std::move(*task), end, options, room.wordsOfBeam);
      if (beam.live() == 0) {
        beam.finish();
        continue;
      }
      round.arrivals.sources.add(beam.task().source);
      round.arrivals.shortlists.push_back(beam.task().guidance.shortlist);
      round.sourceWords += beam.task().source.size();
      round.beams.push_back(std::move(beam));
    }
    return true;
  }

  void start(Round& round, bool expectsMore) const {
    DecodingRequest request{.sourceWords = round.sourceWords};
    for (const Beam& beam : round.beams) request.targetWords += beam.limit() * options.beamSize;
    // Later sentences may be longer than these, though those of a sorted text are not. Only the
    // host's memory is free until it is touched.
    constexpr size_t kSpare = 4;
    if (expectsMore && graph->getDeviceId().type == DeviceType::cpu)
      request = {.sourceWords = kSpare * request.sourceWords,
                 .targetWords = kSpare * request.targetWords};
    graph->clear();
    round.bans = graph->constant({1, static_cast<int>(rules.bans().size())},
                                 inits::fromVector(rules.bans()));
    for (size_t model = 0; model < ensemble.size(); ++model) {
      switchTo(model);
      request.alignment = options.alignment && model == 0;
      round.decoders.push_back(ensemble[model].model->startDecoding(graph, request));
    }
  }

  Expr ruled(Round& round, const Expr& scores) const {
    return lambda({scores}, scores->shape(), Type::float32,
                  [this, &round](const Expr& out, const std::vector<Expr>& in) {
                    std::vector<float> values;
                    in[0]->val()->get(values);
                    const size_t width = out->shape()[-1];
                    float* row = values.data();
                    for (Beam& beam : round.beams) {
                      for (size_t i = 0; i < beam.live(); ++i, row += width)
                        rules.apply(beam, i, {row, width});
                    }
                    out->val()->set(values);
                  });
  }

  /// The nodes behind a StepResult.
  struct Continuations {
    Expr scores;
    /// Columns of each row's best; or with a `width`, places in the rows of each beam laid end to
    /// end.
    Expr positions;
    /// Each model's scores, unless they are the `scores`.
    std::vector<Expr> modelScores;
    size_t width = 0;
  };

  // The best of each row would be as many as the square of the beam.
  Continuations bestOfEachBeam(const Round& round, const Expr& scores,
                               const std::vector<Expr>& modelScores) const {
    const int width = scores->shape()[-1];
    std::vector<float> sums;
    for (const Beam& beam : round.beams) {
      for (size_t i = 0; i < beam.live(); ++i) sums.push_back(beam.sumOf(i));
    }
    const Expr totals =
        scores + graph->constant({scores->shape()[0], 1}, inits::fromVector(std::move(sums)));
    std::vector<Expr> positions;
    std::vector<std::vector<Expr>> picked(1 + modelScores.size());
    size_t row = 0;
    for (const Beam& beam : round.beams) {
      const auto own = [&](const Expr& all) { return flatten(narrow(all, 0, row, beam.live())); };
      const auto k = static_cast<int>(std::min(options.beamSize, beam.live() * width));
      const Expr best = positions.emplace_back(topkIndices(own(totals), k, 0));
      for (size_t i = 0; i < picked.size(); ++i)
        picked[i].push_back(gather(own(i == 0 ? scores : modelScores[i - 1]), 0, best));
      row += beam.live();
    }
    Continuations result{
        concatenate(picked[0]), concatenate(positions), {}, static_cast<size_t>(width)};
    for (size_t i = 1; i < picked.size(); ++i) result.modelScores.push_back(concatenate(picked[i]));
    return result;
  }

  Continuations buildStep(Round& round) const {
    constexpr size_t kWidestByRows = 32;
    const bool isWide = options.beamSize > kWidestByRows;
    std::vector<Expr> own;
    for (size_t model = 0; model < ensemble.size(); ++model) {
      switchTo(model);
      own.push_back(round.decoders[model]->step(round.survivors.parents, round.survivors.words,
                                                round.arrivals));
    }
    const auto k = static_cast<int>(std::min<size_t>(options.beamSize, own[0]->shape()[-1]));
    const bool arePlain = own.size() == 1 && ensemble[0].weight == 1 &&
                          options.repetitionPenalty == 1 &&
                          options.sampling.method == Sampling::Method::none;
    const bool onlyBans =
        std::ranges::all_of(round.beams, [&](const Beam& beam) { return rules.onlyBans(beam); });
    if (arePlain && onlyBans && !options.skipSoftmax && !isWide) {
      const auto [best, columns] = topkLogSoftmax(own[0], k, round.bans);
      return {best, columns};
    }

    std::vector<Expr> weighted;
    for (size_t model = 0; model < own.size(); ++model) {
      if (!options.skipSoftmax) own[model] = logProbabilities(own[model]);
      weighted.push_back(own[model] * ensemble[model].weight);
    }
    const Expr scores = onlyBans ? plus(weighted) + round.bans : ruled(round, plus(weighted));
    if (arePlain) own.clear();
    if (isWide) return bestOfEachBeam(round, scores, own);
    const auto [best, columns] = topk(scores, k, -1);
    for (Expr& each : own) each = gather(each, -1, columns);
    return {best, columns, own};
  }

  void step(Round& round) const {
    const Continuations best = buildStep(round);
    const Expr alignment = options.alignment ? round.decoders[0]->alignment() : nullptr;
    graph->forward();

    StepResult step;
    for (const Beam& beam : round.beams) step.rows += beam.live();
    best.scores->val()->get(step.scores);
    best.positions->val()->get(step.columns);
    step.parents.resize(step.columns.size());
    for (const Expr& scores : best.modelScores) scores->val()->get(step.modelScores.emplace_back());
    if (alignment) alignment->val()->get(step.alignment);

    round.arrivals = {};
    round.survivors.parents.clear();
    round.survivors.words.clear();
    size_t row = 0;
    size_t first = 0;
    const size_t perRow = step.columns.size() / step.rows;
    for (Beam& beam : round.beams) {
      const size_t count = best.width > 0 ? std::min(options.beamSize, beam.live() * best.width)
                                          : beam.live() * perRow;
      for (size_t i = first; i < first + count; ++i) {
        step.parents[i] = best.width > 0 ? row + step.columns[i] / best.width : i / perRow;
        if (best.width > 0) step.columns[i] %= best.width;
      }
      beam.advance(step, std::exchange(row, row + beam.live()), std::exchange(first, first + count),
                   count, round.survivors);
      if (beam.live() > 0) continue;
      round.sourceWords -= beam.task().source.size();
      beam.finish();
    }
    std::erase_if(round.beams, [](const Beam& beam) { return beam.live() == 0; });
  }

  std::vector<Member> ensemble;
  Ptr<ExpressionGraph> graph;
  SearchOptions options;
  Word end;
  WordRules rules;
};

BeamSearch::BeamSearch(std::vector<Member> ensemble, Ptr<ExpressionGraph> graph,
                       const Vocabulary& target, const SearchOptions& options) {
  if (options.beamSize == 0) throwError("beamSearch: the beam size is 0");
  if (!std::isfinite(options.maxLengthFactor)) throwError("beamSearch: the length has no limit");
  if (!(options.repetitionPenalty > 0 && options.sampling.temperature > 0))
    throwError("beamSearch: the repetition penalty and the temperature must be positive");
  if (!graph || ensemble.empty() ||
      !std::ranges::all_of(ensemble, [](const Member& m) { return m.model != nullptr; }))
    throwError("beamSearch: needs a graph and a model");
  state_ = std::make_unique<State>(std::move(ensemble), std::move(graph), target, options);
}

BeamSearch::BeamSearch(BeamSearch&&) noexcept = default;
BeamSearch& BeamSearch::operator=(BeamSearch&&) noexcept = default;
BeamSearch::~BeamSearch() = default;

void BeamSearch::run(const Feed& feed, const SearchRoom& room, const Poll& poll) {
  if (room.sentences == 0 || room.sourceWords == 0)
    throwError("beamSearch: there is no room for a sentence");
  for (;;) {
    State::Round round;
    const bool expectsMore = state_->admit(round, feed, room);
    if (round.beams.empty()) break;
    state_->start(round, expectsMore);
    while (!round.beams.empty()) {
      if (poll) poll();
      state_->step(round);
      // Places are refilled several at a time, so that the encoder's products have enough rows.
      const bool hasRoom = round.beams.size() <= room.sentences - (room.sentences + 3) / 4;
      if (hasRoom && !round.beams.empty()) state_->admit(round, feed, room);
    }
  }
  state_->graph->clear();
}

std::vector<std::vector<Hypothesis>> beamSearch(const Model& model,
                                                const Ptr<ExpressionGraph>& graph,
                                                const Sentences& sources, const Vocabulary& target,
                                                const SearchOptions& options) {
  std::vector<std::vector<Hypothesis>> results(sources.size());
  size_t next = 0;
  const Ptr<const Model> borrowed(Ptr<const Model>(), &model);
  BeamSearch({Member{borrowed}}, graph, target, options).run([&]() -> std::optional<SearchTask> {
    if (next == sources.size()) return std::nullopt;
    const size_t i = next++;
    return SearchTask{
        {sources[i].begin(), sources[i].end()}, {}, [&results, i](std::vector<Hypothesis> beam) {
          results[i] = std::move(beam);
        }};
  });
  return results;
}

}  // namespace weft::nmt
