#pragma once

#include <span>
#include <string_view>

namespace weft::nmt {

struct Straightening {
  std::string_view mark, plain;
};

/// What OPUS-MT replaces in its training text before it cuts that into pieces.
std::span<const Straightening> opusStraightenings();

}  // namespace weft::nmt
