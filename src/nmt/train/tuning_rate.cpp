#include "train/tuning_rate.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "train/quantizer.h"
#include "weft/optim/schedule.h"

namespace weft::nmt {

float fineTuningRateOf(const System& system) {
  constexpr double kShareOfWeight = 1e-3;
  // The root mean square of each of the layers' matrices.
  std::vector<double> sizes;
  std::vector<float> values;
  for (const Expr& parameter : *system.graph->params()) {
    if (!isWeightMatrix(parameter->shape()) || system.lexicon.hasTable(parameter->name())) continue;
    parameter->val()->get(values);
    const double squares = std::inner_product(values.begin(), values.end(), values.begin(), 0.);
    if (squares > 0 && std::isfinite(squares))
      sizes.push_back(std::sqrt(squares / static_cast<double>(values.size())));
  }
  if (sizes.empty()) return optim::Schedule().rate;
  std::ranges::sort(sizes);
  return std::stof(fmt::format("{:.0e}", kShareOfWeight * sizes[sizes.size() / 2]));
}

}  // namespace weft::nmt
