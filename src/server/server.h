#pragma once

#include <functional>

#include "weft/nmt/options.h"

namespace weft::server {

/// `weft serve`. Once `isAskedToStop` says so, it finishes what it has accepted, and returns.
void serve(const nmt::Options& options, const std::function<bool()>& isAskedToStop);

}  // namespace weft::server
