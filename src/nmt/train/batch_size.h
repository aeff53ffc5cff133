#pragma once

#include "log/log.h"
#include "options/parsed/training.h"
#include "system/system.h"

namespace weft::nmt {

/// The batches of all `workers` together. For `mini-batch-fit` it measures trial passes, which
/// leave the parameters as they are.
BatchOptions teamBatchOptions(const System& system, const TrainingOptions& options, size_t workers,
                              Log& log);

/// Clears the graph, and gives its workspace back to the system.
void renewWorkspace(const Ptr<ExpressionGraph>& graph);

}  // namespace weft::nmt
