#include "backend/cpu/tile_interpreter.h"

#include <algorithm>

#include "backend/cpu/partition.h"
#include "backend/cpu/scratch.h"

namespace weft::kernel {

namespace {

/// Whether the operand is one row, shorter than a tile, over and over.
bool repeatsShortRow(const Operand& input, int64_t tile) {
  const Layout* layout = input.layout;
  return layout && layout->rank == 2 && layout->strides[0] == 0 && layout->innerExtent() < tile;
}

}  // namespace

// A repeated row is laid out once, over two tiles, so that a run can start anywhere in it.
TileInterpreter::TileInterpreter(const Routines& simd, const Map& map) : simd_(simd), map_(map) {
  constexpr int64_t kCacheLine = 16;
  static thread_local Scratch scratch;
  const int64_t values = std::ssize(map.inputs) + std::ssize(map.program);
  tile_ = std::min(kTile, map.count);
  tileStride_ = divideUp(tile_, kCacheLine) * kCacheLine;
  tiles_ = scratch.take((values + std::ssize(map.inputs)) * (tileStride_ + 2));
  values_ =
      reinterpret_cast<const float**>(tiles_ + (values + std::ssize(map.inputs)) * tileStride_);
  float* tile = tiles_;
  for (const Operand& input : map.inputs) {
    if (!input.data) simd.fill(tile, input.number, tile_);
    if (repeatsShortRow(input, tile_)) {
      read(input, 0, tile_ + input.layout->innerExtent(), tile);
      tile += tileStride_;
    }
    tile += tileStride_;
  }
}

const float* TileInterpreter::run(int64_t first, int64_t count) {
  float* tile = tiles_;
  const float** value = values_;
  for (const Operand& input : map_.inputs) {
    if (repeatsShortRow(input, tile_)) {
      *value++ = tile + (map_.firstPosition + first) % input.layout->innerExtent();
      tile += tileStride_;
    } else if (input.layout) {
      *value++ = read(input, map_.firstPosition + first, count, tile);
    } else {
      *value++ = input.data ? input.data + first : tile;
    }
    tile += tileStride_;
  }
  if (const auto length = std::ssize(map_.program); count <= simd_.lanes && length > 0) {
    simd_.runShort(
        {map_.program.data(), length, std::ssize(map_.inputs), values_, first, count, tile});
    return tile + (length - 1) * simd_.lanes;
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
