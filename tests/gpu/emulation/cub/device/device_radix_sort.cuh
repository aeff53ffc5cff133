#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "emulation.h"

namespace cub {

struct DeviceRadixSort {
  static cudaError_t SortPairs(void* buffer, size_t& bytes, const uint64_t* keys,
                               uint64_t* sortedKeys, const uint32_t* values, uint32_t* sortedValues,
                               int count, int firstBit, int endBit, cudaStream_t stream) {
    constexpr size_t kScratchBytes = 1000;
    if (!buffer) {
      bytes = kScratchBytes;
      return cudaSuccess;
    }
    const bool bitsFit = firstBit == 0 && endBit > 0 && endBit <= 64;
    if (bytes < kScratchBytes || !emulation::isOnDevice(buffer, bytes) || !bitsFit)
      return cudaErrorInvalidValue;
    return emulation::enqueueKernel(stream, [=] {
      std::vector<int> order(count);
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, {}, [&](int i) { return keys[i] << (64 - endBit); });
      for (int i = 0; i < count; ++i) {
        sortedKeys[i] = keys[order[i]];
        sortedValues[i] = values[order[i]];
      }
    });
  }
};

}  // namespace cub
