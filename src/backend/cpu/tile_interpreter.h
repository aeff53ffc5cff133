#pragma once

#include "backend/cpu/routines.h"
#include "backend/kernels.h"

namespace weft::kernel {

/// Runs a Map tile by tile: each instruction is one compiled loop, and the values between
/// instructions never leave the L1 cache. A thread can use one interpreter at a time.
class TileInterpreter {
 public:
  static constexpr int64_t kTile = 256;

  TileInterpreter(const Routines& simd, const Map& map);

  /// Runs the program at up to kTile positions from `first` on, and returns its last value there.
  const float* run(int64_t first, int64_t count);

  /// A rough cost of the program at one position, in cycles.
  static int64_t cyclesPerPosition(const Map& map) { return 1 + std::ssize(map.program) / 2; }

 private:
  const float* read(const Operand& input, int64_t first, int64_t count, float* tile) const;
  /// Returns where the result lies: in `tile`, in its output or in an earlier tile.
  const float* apply(const Instruction& step, int64_t first, int64_t count, float* tile) const;

  const Routines& simd_;
  const Map& map_;
  int64_t tile_, tileStride_;
  /// Whether a step rounds its result to 16 bits, which `runShort` does not do.
  bool narrows_;
  float* tiles_;
  const float** values_;
};

}  // namespace weft::kernel
