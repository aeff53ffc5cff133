// Training's options as the types that use them.
#pragma once

#include <vector>

#include "system/system.h"
#include "weft/optim.h"

namespace weft::nmt {

/// Something that happens every so many updates or labels.
class Frequency {
 public:
  Frequency(const Options& options, const std::string& name);
  bool dueBetween(const optim::Progress& before, const optim::Progress& after) const;

 private:
  optim::Period period_;
};

/// How a batch becomes an update.
struct UpdateSettings {
  enum class MultiLoss { sum, scaled, mean };

  explicit UpdateSettings(const Options& options);

  float labelSmoothing;
  float alignmentWeight;
  MultiLoss multiLoss = MultiLoss::sum;
  /// Of each worker's share of a batch.
  size_t parts;
  bool normalizesGradient;
  bool scalesLoss;
};

optim::OptimizerOptions optimizerOptions(const Options& options);
/// Also with the tables that the options fix.
optim::OptimizerOptions optimizerOptions(const System& system, Ptr<Team> team);
optim::LossScale lossScaleOf(const Options& options);
optim::Schedule scheduleOf(const Options& options);
/// Training stops at the first of these.
std::vector<optim::Period> limitsOf(const Options& options);

}  // namespace weft::nmt
