#include <algorithm>
#include <utility>

#include "backend/cpu/cpu_kernels.h"
#include "backend/cpu/partition.h"
#include "backend/cpu/scratch.h"
#include "backend/cpu/tile_interpreter.h"

namespace weft::kernel {
namespace {

constexpr int64_t kTile = TileInterpreter::kTile;

int64_t chunkOf(const Reduce& reduce) {
  return reduce.inner == 1 ? 64 * kTile : kRowsPerPartialSum;
}

/// Folds each run of `chunk` positions along the middle axis into `out[outer, chunks, inner]`.
class ChunkedFold {
 public:
  ChunkedFold(const Routines& simd, const Reduce& reduce, int64_t chunk)
      : simd_(simd),
        r_(reduce),
        chunk_(chunk),
        chunks_(std::max<int64_t>(divideUp(reduce.extent, chunk), 1)),
        columnTiles_(divideUp(reduce.inner, kTile)) {}

  void run(ThreadPool& pool) const {
    const int64_t cycles = std::min(chunk_, r_.extent) * std::min(r_.inner, kTile) *
                           TileInterpreter::cyclesPerPosition(r_.source);
    pool.runRanges(r_.outer * chunks_ * columnTiles_, cycles, [&](int64_t begin, int64_t end) {
      TileInterpreter source(simd_, r_.source);
      for (int64_t task = begin; task < end;) {
        if (hasShortChunks()) {
          task += runShortTasks(source, task, end);
        } else {
          runTask(source, task++);
        }
      }
    });
  }

 private:
  /// Whether a tile holds several chunks.
  bool hasShortChunks() const {
    return r_.extent > 0 && 2 * std::min(chunk_, r_.extent) * r_.inner <= kTile;
  }

  /// Folds the chunks of equal length from `task` on that fit one tile, and returns their number.
  int64_t runShortTasks(TileInterpreter& source, int64_t task, int64_t end) const {
    const int64_t top = task % chunks_ * chunk_;
    const int64_t length = std::min(chunk_, r_.extent - top);
    int64_t count = std::min(end - task, kTile / (length * r_.inner));
    const bool endsInShorterChunk = chunks_ > 1 && r_.extent % chunk_ != 0;
    if (endsInShorterChunk) count = std::min(count, (r_.extent - top) / length);
    const int64_t first = (task / chunks_ * r_.extent + top) * r_.inner;
    alignas(64) float totals[kTile];
    const float* values = source.run(first, count * length * r_.inner);
    const float identity = identityOf(r_.fold);
    if (r_.inner == 1 && length >= simd_.lanes) {
      for (int64_t i = 0; i < count; ++i)
        totals[i] = simd_.fold(r_.fold, identity, values + i * length, length);
    } else {
      simd_.foldRows({r_.fold, identity, count, length, r_.inner, values, totals, false});
    }
    deliver(totals, count * r_.inner, r_.out + task * r_.inner);
    return count;
  }

  void runTask(TileInterpreter& source, int64_t task) const {
    const int64_t column = task % columnTiles_ * kTile;
    const int64_t line = task / columnTiles_;
    const int64_t top = line % chunks_ * chunk_;
    const int64_t length = std::min(chunk_, r_.extent - top);
    const int64_t first = (line / chunks_ * r_.extent + top) * r_.inner + column;
    const int64_t width = std::min(kTile, r_.inner - column);
    const float identity = identityOf(r_.fold);

    alignas(64) float totals[kTile];
    if (r_.inner == 1) {
      const int64_t tiles = divideUp(length, kTile);
      for (int64_t t = 0; t < tiles; ++t) {
        const int64_t count = std::min(kTile, length - t * kTile);
        totals[t] = simd_.fold(r_.fold, identity, source.run(first + t * kTile, count), count);
      }
      if (tiles != 1) totals[0] = simd_.fold(r_.fold, identity, totals, tiles);
    } else {
      simd_.fill(totals, identity, width);
      const int64_t rowsPerTile = std::max<int64_t>(kTile / r_.inner, 1);
      for (int64_t j = 0; j < length; j += rowsPerTile) {
        const int64_t rows = std::min(rowsPerTile, length - j);
        simd_.foldRows({r_.fold, identity, 1, rows, width,
                        source.run(first + j * r_.inner, rows * width), totals, true});
      }
    }
    deliver(totals, width, r_.out + line * r_.inner + column);
  }

  void deliver(float* totals, int64_t count, float* out) const {
    if (r_.scale != 1) {
      for (int64_t i = 0; i < count; ++i) totals[i] *= r_.scale;
    }
    const Fn store = r_.accumulate ? Fn::Add : Fn::Identity;
    simd_.pointwise[static_cast<int>(store)](out, totals, out, nullptr, count);
  }

  const Routines& simd_;
  const Reduce& r_;
  int64_t chunk_, chunks_, columnTiles_;
};

}  // namespace

void CpuKernels::run(const Map& map) {
  if (map.condition && *map.condition == 0) return;
  const int64_t cycles = std::min(kTile, map.count) * TileInterpreter::cyclesPerPosition(map);
  pool_.runRanges(divideUp(map.count, kTile), cycles, [&](int64_t begin, int64_t end) {
    TileInterpreter interpreter(simd_, map);
    for (int64_t first = begin * kTile; first < end * kTile; first += kTile) {
      interpreter.run(first, std::min(kTile, map.count - first));
    }
  });
}

void CpuKernels::foldChunks(Reduce reduce, float* partials) {
  reduce.scale = 1;
  reduce.accumulate = false;
  reduce.out = partials;
  ChunkedFold(simd_, reduce, chunkOf(reduce)).run(pool_);
}

// The chunks depend on the shape alone, so the order of a sum does not depend on the threads.
void CpuKernels::run(const Reduce& reduce) {
  const int64_t chunk = chunkOf(reduce);
  static thread_local Scratch scratch;
  Reduce stage = reduce;
  Operand partials;
  float* buffer = nullptr;
  while (stage.extent > chunk) {
    const int64_t chunks = divideUp(stage.extent, chunk);
    const int64_t count = stage.outer * chunks * stage.inner;
    if (!buffer) buffer = scratch.take(3 * count);  // each later stage is at most half as large
    foldChunks(stage, buffer);
    partials.data = std::exchange(buffer, buffer + count);
    stage.source = {count, {&partials, 1}, {}};
    stage.extent = chunks;
  }
  ChunkedFold(simd_, stage, chunk).run(pool_);
}

void CpuKernels::run(const Random& random) {
  pool_.runRanges(random.count, 1, [&](int64_t begin, int64_t end) {
    simd_.random(random.out + begin, random.key, begin, end - begin);
  });
}

}  // namespace weft::kernel
