// The defaults of `train` for a model that has been trained already.
#pragma once

#include "weft/nmt/options.h"

namespace weft::nmt {

/// Whether the options go on with a pretrained model as it is. With a `type`, they only borrow its
/// parameters for a recipe of their own.
bool isFineTuning(const Options& options);

/// With those defaults, if they apply. A run that is resumed keeps the values that it began with.
Options withFineTuningDefaults(Options options);

}  // namespace weft::nmt
