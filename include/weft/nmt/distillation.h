#pragma once

#include <functional>

#include "weft/nmt/options.h"

namespace weft::nmt {

/// `weft distil`: trains a student on the teacher's translations of a text, or goes on doing so, in
/// one team with the other processes of `mpirun`. `stop` and the result are those of `train`. The
/// stages before training do not ask `stop`, since they may be killed at any time.
bool distil(const Options& options, const std::function<bool()>& stop = {});

}  // namespace weft::nmt
