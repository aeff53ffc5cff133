#include "emulation.h"
#include "mma.h"

namespace nvcuda::wmma {

void multiplyFragments(Elements& d, const Elements& a, const Elements& b, const Elements& c,
                       bool isBrainFloat) {
  emulation::require(!isBrainFloat || emulation::runningCapability() >= 80,
                     "bfloat16 needs compute capability 8.0");
  struct Share {
    const Elements* operands[3];
    Elements* result;
  } share{{&a, &b, &c}, &d};
  emulation::meetWarp(&share, [](void* const* all) {
    float matrices[3][kSide * kSide];
    auto& [left, right, sums] = matrices;
    for (unsigned lane = 0; lane < emulation::kLanes; ++lane) {
      for (int number = 0; number < 3; ++number) {
        for (int i = 0; i < Elements::num_elements; ++i)
          matrices[number][Elements::placeOf(lane, i)] =
              static_cast<Share*>(all[lane])->operands[number]->x[i];
      }
    }
    for (int i = 0; i < kSide; ++i) {
      float row[kSide] = {};
      for (int p = 0; p < kSide; ++p) {
        for (int j = 0; j < kSide; ++j) row[j] += left[i * kSide + p] * right[p * kSide + j];
      }
      for (int j = 0; j < kSide; ++j) sums[i * kSide + j] += row[j];
    }
    for (unsigned lane = 0; lane < emulation::kLanes; ++lane) {
      for (int i = 0; i < Elements::num_elements; ++i)
        static_cast<Share*>(all[lane])->result->x[i] = sums[Elements::placeOf(lane, i)];
    }
  });
}

}  // namespace nvcuda::wmma
