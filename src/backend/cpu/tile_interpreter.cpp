#include "backend/cpu/tile_interpreter.h"

#include <algorithm>

#include "backend/cpu/partition.h"
#include "backend/cpu/scratch.h"

namespace weft::kernel {

TileInterpreter::TileInterpreter(const Routines& simd, const Map& map) : simd_(simd), map_(map) {
  constexpr int64_t kCacheLine = 16;
  static thread_local Scratch scratch;
  const int64_t values = std::ssize(map.inputs) + std::ssize(map.program);
  const int64_t tile = std::min(kTile, map.count);
  tileStride_ = divideUp(tile, kCacheLine) * kCacheLine;
  tiles_ = scratch.take(values * (tileStride_ + 2));
  values_ = reinterpret_cast<const float**>(tiles_ + values * tileStride_);
  for (int64_t i = 0; i < std::ssize(map.inputs); ++i) {
    if (!map.inputs[i].data) simd.fill(tiles_ + i * tileStride_, map.inputs[i].number, tile);
  }
}

const float* TileInterpreter::run(int64_t first, int64_t count) {
  float* tile = tiles_;
  const float** value = values_;
  for (const Operand& input : map_.inputs) {
    if (input.layout) {
      *value++ = read(input, map_.firstPosition + first, count, tile);
    } else {
      *value++ = input.data ? input.data + first : tile;
    }
    tile += tileStride_;
  }
  for (const Instruction& step : map_.program) {
    float* out = step.out ? step.out + first : tile;
    simd_.pointwise[static_cast<int>(step.fn)](out, values_[step.arguments[0]],
                                               values_[step.arguments[1]],
                                               values_[step.arguments[2]], count);
    *value++ = out;
    tile += tileStride_;
  }
  return value[-1];
}

const float* TileInterpreter::read(const Operand& input, int64_t first, int64_t count,
                                   float* tile) const {
  const Layout& layout = *input.layout;
  const int64_t stride = layout.innerStride();
  int64_t restOfRow = layout.innerExtent() - first % layout.innerExtent();
  if (stride == 1 && restOfRow >= count) return input.data + layout.offsetOf(first);
  for (int64_t done = 0; done < count; restOfRow = layout.innerExtent()) {
    const int64_t run = std::min(restOfRow, count - done);
    const float* from = input.data + layout.offsetOf(first + done);
    if (stride == 1) {
      std::copy_n(from, run, tile + done);
    } else if (stride == 0) {
      simd_.fill(tile + done, *from, run);
    } else {
      for (int64_t i = 0; i < run; ++i) tile[done + i] = from[i * stride];
    }
    done += run;
  }
  return tile;
}

}  // namespace weft::kernel
