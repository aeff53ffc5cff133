// `Type` for the per-instruction-set files, which cannot include its header.
#pragma once

#include <cstddef>

namespace weft {
enum class Type : size_t;
}

namespace weft::kernel {

inline constexpr Type kFloat32Type{0x404};

}  // namespace weft::kernel
