#include "backend/cpu/tile_interpreter.h"

#include <algorithm>
#include <functional>

#include "backend/cpu/blocks.h"
#include "backend/cpu/cpu_kernels.h"
#include "backend/cpu/partition.h"
#include "backend/cpu/scratch.h"

namespace weft::kernel {

namespace {

/// After how many positions the operand repeats, if those are fewer than a tile. Otherwise 0.
int64_t shortPeriodOf(const Operand& input, int64_t tile) {
  const Layout* layout = input.layout;
  if (!layout || layout->rank < 2 || layout->strides[0] != 0) return 0;
  int64_t period = 1;
  for (int axis = 1; axis < layout->rank; ++axis) period *= layout->extents[axis];
  return period < tile ? period : 0;
}

}  // namespace

// A repeating operand is laid out once, over two tiles, so that a run can start anywhere in it.
TileInterpreter::TileInterpreter(const Routines& simd, const Map& map) : simd_(simd), map_(map) {
  constexpr int64_t kCacheLine = 16;
  static thread_local Scratch scratch;
  const int64_t values = std::ssize(map.inputs) + std::ssize(map.program);
  tile_ = std::min(kTile, map.count);
  tileStride_ = divideUp(tile_, kCacheLine) * kCacheLine;
  tiles_ = scratch.take((values + std::ssize(map.inputs)) * (tileStride_ + 2));
  values_ =
      reinterpret_cast<const float**>(tiles_ + (values + std::ssize(map.inputs)) * tileStride_);
  narrows_ = std::ranges::any_of(
      map.program, [](const Instruction& step) { return step.type != Type::float32; });
  float* tile = tiles_;
  for (const Operand& input : map.inputs) {
    if (!input.data) simd.fill(tile, input.number, tile_);
    if (const int64_t period = shortPeriodOf(input, tile_)) {
      read(input, 0, tile_ + period, tile);
      tile += tileStride_;
    }
    tile += tileStride_;
  }
}

const float* TileInterpreter::run(int64_t first, int64_t count) {
  float* tile = tiles_;
  const float** value = values_;
  for (const Operand& input : map_.inputs) {
    if (const int64_t period = shortPeriodOf(input, tile_)) {
      *value++ = tile + (map_.firstPosition + first) % period;
      tile += tileStride_;
    } else if (input.layout) {
      *value++ = read(input, map_.firstPosition + first, count, tile);
    } else if (input.type != Type::float32) {
      conversionsOf(simd_, input.type)
          .widen(static_cast<const uint16_t*>(input.data) + first, count, tile);
      *value++ = tile;
    } else {
      *value++ = input.data ? static_cast<const float*>(input.data) + first : tile;
    }
    tile += tileStride_;
  }
  if (const auto length = std::ssize(map_.program);
      count <= simd_.lanes && length > 0 && !narrows_) {
    simd_.runShort(
        {map_.program.data(), length, std::ssize(map_.inputs), values_, first, count, tile});
    return tile + (length - 1) * simd_.lanes;
  }
  for (const Instruction& step : map_.program) {
    *value++ = apply(step, first, count, tile);
    tile += tileStride_;
  }
  return value[-1];
}

inline const float* TileInterpreter::apply(const Instruction& step, int64_t first, int64_t count,
                                           float* tile) const {
  const float* value = values_[step.arguments[0]];
  const auto computeInto = [&](float* out) {
    simd_.pointwise[static_cast<int>(step.fn)](out, value, values_[step.arguments[1]],
                                               values_[step.arguments[2]], count);
    return out;
  };
  if (step.type != Type::float32) {
    conversionsOf(simd_, step.type)
        .narrow(step.fn == Fn::Identity ? value : computeInto(tile), count,
                step.out ? static_cast<uint16_t*>(step.out) + first : nullptr, tile);
    return tile;
  }
  if (step.out) return computeInto(static_cast<float*>(step.out) + first);
  // Unlike an array, a tile is not overwritten by a later step, and so needs no copy.
  const bool isTile = std::less_equal<>()(tiles_, value) && std::less<>()(value, tile);
  return step.fn == Fn::Identity && isTile ? value : computeInto(tile);
}

const float* TileInterpreter::read(const Operand& input, int64_t first, int64_t count,
                                   float* tile) const {
  const auto* data = static_cast<const float*>(input.data);
  const Layout& layout = *input.layout;
  const int64_t stride = layout.innerStride();
  if (stride == 1 && first % layout.innerExtent() + count <= layout.innerExtent())
    return data + layout.offsetOf(first);
  forEachBlock(layout, {first, first + count}, [&](int64_t at, int64_t rows, int64_t columns) {
    simd_.copyBlock({rows, columns, data + layout.offsetOf(at), rowStrideOf(layout), stride,
                     tile + (at - first), columns, 1, false});
  });
  return tile;
}

}  // namespace weft::kernel
