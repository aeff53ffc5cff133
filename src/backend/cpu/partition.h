#pragma once

#include <algorithm>
#include <cstdint>

namespace weft::kernel {

constexpr int64_t divideUp(int64_t count, int64_t step) { return (count + step - 1) / step; }

struct Range {
  int64_t begin, end;
  int64_t size() const { return end - begin; }
};

/// Part `index` of `[0, count)` cut into `parts` even runs of whole granules.
inline Range evenPart(int64_t count, int64_t granule, int64_t parts, int64_t index) {
  const int64_t granules = divideUp(count, granule);
  return {granules * index / parts * granule,
          std::min(count, granules * (index + 1) / parts * granule)};
}

}  // namespace weft::kernel
