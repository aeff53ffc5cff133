#include "train/update.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/seeds.h"
#include "train/objective.h"
#include "weft/nn/low_rank.h"
#include "weft/operators.h"

namespace weft::nmt {
namespace {

/// About the bytes that a pass over the batch takes. It is worked out and not measured, so that the
/// parts, and with them the bits of a run, depend on neither the machine nor the threads.
double bytesOfPass(const System& system, const UpdateOptions& options, const Examples& batch) {
  // Of the numbers that the layers' linear maps read and write, the backward pass needs this share.
  const double savedShare = options.checkpointsGradients ? 0.1 : 0.6;
  const Lexicon& lexicon = system.lexicon;
  double ofToken = 0;
  for (const Expr& parameter : *system.graph->params()) {
    const std::string& name = parameter->name();
    const Shape& shape = parameter->shape();
    if (shape.size() == 2 && shape[0] > 1 && !lexicon.hasTable(name) && !nn::LowRank::isPart(name))
      ofToken += savedShare * (shape[0] + shape[1]);
  }
  const auto labels = static_cast<double>(batch.pairs.target.words().size());
  const double tokens = labels + static_cast<double>(batch.pairs.source.words().size());
  // A token passes only one of two stacks.
  const double stacks = system.text.isPrompted ? 1 : 2;
  // The logits, and their gradient.
  return sizeof(float) * (tokens * ofToken / stacks + 2 * labels * lexicon.output.words);
}

/// Of each worker. Language models, and those that get adapters, are too large for a number of
/// sentences that suits all corpora, so their batches are also cut to fit the workspace.
size_t partsOfWorker(const System& system, const UpdateOptions& options, size_t workers,
                     const Examples& batch) {
  const auto asked = static_cast<size_t>(std::ceil(options.delay));
  if (options.partBytes == 0 || (!system.text.isPrompted && !options.adapts)) return asked;
  const double needed =
      bytesOfPass(system, options, batch) / static_cast<double>(options.partBytes * workers);
  return std::max(asked, static_cast<size_t>(std::ceil(needed)));
}

}  // namespace

UpdateOutcome runUpdate(const System& system, const UpdateOptions& options, const Team& team,
                        optim::Optimizer& optimizer, Quantizer& quantizer, const Examples& batch,
                        const TrainingState& state, bool& isHalfDone) {
  const Ptr<ExpressionGraph>& graph = system.graph;
  const Objective objective(system, options, batch);
  const float factor = options.scalesLoss ? state.lossScale.factor : 1;
  const size_t parts = team.size() * partsOfWorker(system, options, team.size(), batch);

  UpdateOutcome outcome{.count = objective.count()};
  Expr terms;
  const auto addCost = [&] {
    std::vector<float> values;
    if (terms) terms->val()->get(values);
    outcome.cost = std::accumulate(values.begin(), values.end(), outcome.cost);
  };
  // Sentences come by length, so dealing them out in turn gives equal work.
  const size_t filledParts = std::min(parts, batch.size());
  quantizer.whileRounded([&] {
    for (size_t first = team.rank(); first < filledParts; first += team.size()) {
      addCost();
      Examples part;
      for (size_t i = first; i < batch.size(); i += parts) part.add(batch, i);
      const size_t prompts = system.text.isPrompted ? part.pairs.source.words().size() : 0;
      outcome.mostWords = std::max(outcome.mostWords, prompts + part.pairs.target.words().size());
      graph->clear();
      // Every part gets the dropout masks that the whole batch would.
      graph->getBackend()->getRandomGenerator()->setState(
          seedOf(state.seedFor(Purpose::dropout), state.progress.updates));
      terms = objective.termsOf(part);
      const Expr loss = options.scalesLoss ? terms * factor : terms;
      const bool isFirst = first == team.rank();
      first + team.size() < filledParts ? graph->backward(loss, isFirst)
                                        : optimizer.backward(loss, isFirst);
    }
  });
  if (!terms) graph->params()->set_zero_adjoint();

  const size_t labels = batch.pairs.target.words().size();
  const auto divisor = static_cast<float>(options.normalizesGradient ? labels : 1);
  isHalfDone = true;
  outcome.gradientNorm =
      optimizer.update(state.schedule.rateAt(state.progress), 1 / (divisor * factor)) / factor;
  addCost();  // only now, so that a GPU gets the whole step before it is waited for
  return outcome;
}

}  // namespace weft::nmt
