#include <cub/device/device_radix_sort.cuh>

#include "backend/cuda/stream.h"

namespace weft::kernel::cuda {

void sortPairs(Stream& stream, uint64_t*& keys, uint32_t*& values, int64_t count, int bits) {
  if (count > INT32_MAX) throwError("a GPU sorts at most 2^31 - 1 elements, not {}", count);
  auto* sortedKeys = stream.scratch<uint64_t>(count);
  auto* sortedValues = stream.scratch<uint32_t>(count);
  size_t bytes = 0;
  const auto sort = [&](void* buffer) {
    check(cub::DeviceRadixSort::SortPairs(buffer, bytes, keys, sortedKeys, values, sortedValues,
                                          static_cast<int>(count), 0, bits, currentStream));
  };
  sort(nullptr);  // only asks for the size
  sort(stream.scratch<uint8_t>(static_cast<int64_t>(bytes)));
  keys = sortedKeys;
  values = sortedValues;
}

}  // namespace weft::kernel::cuda
