#pragma once

#include "weft/nmt/options.h"
#include "weft/nmt/search.h"

namespace weft::nmt {

/// The model's own rules, with what the options of `translate` or `train` ask for.
SearchOptions searchOptionsOf(const Options& options, SearchOptions search, bool aligns = false);

}  // namespace weft::nmt
