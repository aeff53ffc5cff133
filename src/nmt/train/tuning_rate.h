#pragma once

#include "system/system.h"

namespace weft::nmt {

/// A learning rate for fine-tuning the system's model. Adam moves each weight by about the rate,
/// and T5's weights are ten times as large as Marian's, so no single rate suits both.
float fineTuningRateOf(const System& system);

}  // namespace weft::nmt
