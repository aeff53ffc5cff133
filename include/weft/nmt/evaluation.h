#pragma once

#include "weft/nmt/options.h"

namespace weft::nmt {

/// `weft evaluate`: writes the BLEU and chrF of each `input`, and of what each of the `models`
/// makes of `source`, to `output`.
void evaluate(const Options& options);

}  // namespace weft::nmt
