// What the back ends share about the encodings of weights.
#pragma once

#include <algorithm>
#include <initializer_list>

#include "core/weight_encoding.h"
#include "weft/error.h"

namespace weft::kernel {

[[noreturn]] inline void refuseEncoding(WeightEncoding encoding) {
  constexpr const char* kKinds[] = {"float", "bfloat", "int"};
  throwError("this back end has no kernels for {}{} weights with group {} and {} grids",
             kKinds[encoding.kind], int{encoding.bits}, int{encoding.group},
             encoding.symmetric ? "symmetric" : "asymmetric");
}

inline void requireEncoding(WeightEncoding encoding, std::initializer_list<WeightEncoding> known) {
  if (std::ranges::find(known, encoding) == known.end()) refuseEncoding(encoding);
}

}  // namespace weft::kernel
