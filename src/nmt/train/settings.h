// Training's options as the types that use them.
#pragma once

#include <vector>

#include "model/system.h"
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

optim::OptimizerOptions optimizerOptions(const Options& options);
/// Also with the tables that the options fix.
optim::OptimizerOptions optimizerOptions(const System& system, Ptr<Team> team);
optim::LossScale lossScaleOf(const Options& options);
optim::Schedule scheduleOf(const Options& options);
/// Training stops at the first of these.
std::vector<optim::Period> limitsOf(const Options& options);

}  // namespace weft::nmt
