#include "train/update.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/seeds.h"
#include "train/objective.h"
#include "weft/operators.h"

namespace weft::nmt {

UpdateOutcome runUpdate(const System& system, const UpdateOptions& options, const Team& team,
                        optim::Optimizer& optimizer, const Examples& batch,
                        const TrainingState& state, bool& isHalfDone) {
  const Ptr<ExpressionGraph>& graph = system.graph;
  const Objective objective(system, options, batch);
  const float factor = options.scalesLoss ? state.lossScale.factor : 1;
  const size_t parts = team.size() * static_cast<size_t>(std::ceil(options.delay));

  UpdateOutcome outcome{.count = objective.count()};
  Expr terms;
  const auto addCost = [&] {
    std::vector<float> values;
    if (terms) terms->val()->get(values);
    outcome.cost = std::accumulate(values.begin(), values.end(), outcome.cost);
  };
  // Sentences come by length, so dealing them out in turn gives equal work.
  const size_t filledParts = std::min(parts, batch.size());
  for (size_t first = team.rank(); first < filledParts; first += team.size()) {
    addCost();
    Examples part;
    for (size_t i = first; i < batch.size(); i += parts) part.add(batch, i);
    outcome.mostWords = std::max(outcome.mostWords, part.pairs.target.words().size());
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
