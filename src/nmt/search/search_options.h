#pragma once

#include "weft/nmt/options.h"
#include "weft/nmt/search.h"

namespace weft::nmt {

/// What the options that training has too ask for.
SearchOptions searchOptionsOf(const Options& options);
/// With those of `translate` alone.
SearchOptions translatingOptionsOf(const Options& options, bool aligns);

}  // namespace weft::nmt
