// Cuts a product into blocks for the caches and tiles for the threads.
#include <unistd.h>

#include <algorithm>

#include "backend/cpu/cpu_kernels.h"
#include "backend/cpu/depths.h"
#include "backend/cpu/operands.h"
#include "backend/cpu/scratch.h"

namespace weft::kernel {
namespace {

/// Whether its operands are pairs of bfloat16.
template <class Product>
bool inPairs(const Product& product) {
  return product.operandType == Type::bfloat16;
}

constexpr int64_t kMaxRows = 32 * kTileRows;  // bounds the part of C and A that shares L2 with B
constexpr int64_t kMaxSharedFloats = int64_t{1} << 21;  // of B packed ahead, for the L3 cache
constexpr int64_t kMultiplyAddsPerCycle = 16;

/// The width at which a block of B fills half the L2 cache.
int64_t blockWidth() {
  static const int64_t width = [] {
    const int64_t columns = sysconf(_SC_LEVEL2_CACHE_SIZE) / 2 / (kMaxDepth * 4);
    return std::clamp<int64_t>(columns / 64 * 64, 128, 512);
  }();
  return width;
}

int64_t paddedWidth(const Routines& simd, int64_t n) {
  return divideUp(n, simd.panelWidth) * simd.panelWidth;
}

/// Packed, B is its blocks one after the other, each a run of panels.
int64_t packedOffset(const Depths& depths, int64_t width, int64_t block, int64_t column) {
  return block * depths.full * width + column * depths.elementsOf(block);
}

void packBlock(const Routines& simd, const Matrix& b, Range depth, Range columns, bool rounds,
               float* out) {
  packWords(simd, shifted(b, depth.begin, columns.begin), depth.size(), columns.size(), rounds,
            out);
}

/// Interleaves the rows of each strip of a transposed A, whose columns would thrash the L1 cache.
/// It takes a few strips at a time, so that they do not push B out of L2.
void multiplyPackingStrips(const Routines& simd, void (*multiply)(const GemmBlock&),
                           const GemmBlock& whole) {
  constexpr int64_t kRows = 16 * kTileRows;
  static thread_local Scratch scratch;
  GemmBlock part = whole;
  part.aStripStride = whole.k * kTileRows + 16;  // the padding spreads them over the cache
  part.aDepthStride = kTileRows;
  float* strips = scratch.take(kRows / kTileRows * part.aStripStride);
  part.a = strips;
  for (int64_t top = 0; top < whole.m; top += kRows, part.c += kRows * whole.out.rowStride) {
    part.m = std::min(kRows, whole.m - top);
    simd.packStrips(whole.a + top, whole.aDepthStride, part.m, whole.k, strips, part.aStripStride);
    multiply(part);
  }
}

void multiplyTile(const Routines& simd, const Gemm& g, Range rows, Range columns) {
  static thread_local Scratch scratch;
  const Depths depths(g.k, inPairs(g) ? 2 : 1);
  for (int64_t i = 0; i < depths.count; ++i) {
    const Range depth = depths.rangeOf(i);
    const float* panels = nullptr;
    if (g.packedB) {
      panels = g.packedB + packedOffset(depths, paddedWidth(simd, g.n), i, columns.begin);
    } else {
      float* buffer = scratch.take(depths.full * paddedWidth(simd, columns.size()));
      packBlock(simd, g.b, depth, columns, inPairs(g), buffer);
      panels = buffer;
    }
    const Matrix a = transposed(asWords(simd, transposed(shifted(g.a, rows.begin, depth.begin)),
                                        depth.size(), rows.size(), inPairs(g)));
    GemmBlock block{.m = rows.size(),
                    .k = depths.elementsOf(i),
                    .a = static_cast<const float*>(a.data),
                    .aStripStride = kTileRows * a.rowStride,
                    .aRowStride = a.rowStride,
                    .aDepthStride = a.columnStride,
                    .panels = panels,
                    .c = g.c + rows.begin * g.cRowStride + columns.begin,
                    .out = {columns.size(), g.cRowStride, g.alpha, g.accumulate || i > 0,
                            g.bias && i == 0 ? g.bias + columns.begin : nullptr}};
    const bool fitsL1 = block.k * a.columnStride <= 4096;
    const auto multiply = inPairs(g) ? simd.multiplyPairs : simd.multiply;
    a.rowStride == 1 && !fitsL1 ? multiplyPackingStrips(simd, multiply, block) : multiply(block);
  }
}

/// The tiles of C, column by column, so that tasks in a row reuse the block of B in their cache.
struct Tiling {
  int64_t rowParts, columnParts;

  int64_t count() const { return rowParts * columnParts; }
  void multiply(const Routines& simd, const Gemm& g, int64_t tile) const {
    multiplyTile(simd, g, evenPart(g.m, kTileRows, rowParts, tile % rowParts),
                 evenPart(g.n, simd.panelWidth, columnParts, tile / rowParts));
  }
};

int64_t cyclesOf(const Gemm& g) { return (g.m + 4) * g.n * (g.k + 4) / kMultiplyAddsPerCycle; }

Tiling chooseTiling(const Routines& simd, const Gemm& g, const ThreadPool& pool) {
  const auto threads = static_cast<int64_t>(pool.threads());
  const int64_t wanted = pool.piecesFor(cyclesOf(g));
  const int64_t columnBlocks = divideUp(g.n, blockWidth());
  const int64_t narrowest = divideUp(g.n, 64);
  const bool hasFewRows = g.m <= kMaxRows && g.a.columnStride == 1;
  if (hasFewRows && narrowest >= std::min(wanted, threads)) {
    return {1, std::min(std::max(columnBlocks, std::min(wanted, narrowest)),
                        divideUp(g.n, simd.panelWidth))};
  }
  // A task meets each block of B cold, which takes several strips of A to pay for.
  const int64_t mostRowParts = std::max(g.m / (8 * kTileRows), std::min(threads, wanted));
  int64_t rowParts =
      std::max(divideUp(g.m, kMaxRows), std::min(divideUp(wanted, columnBlocks), mostRowParts));
  while (wanted > 1 && rowParts * columnBlocks % threads != 0 && rowParts < 4 * threads) ++rowParts;
  return {std::min(rowParts, divideUp(g.m, kTileRows)), columnBlocks};
}

Gemm productOf(Gemm g, int64_t index) {
  g.a.data = elementAt(g.a.data, g.a.type, index * g.a.batchStride);
  g.b.data = elementAt(g.b.data, g.b.type, index * g.b.batchStride);
  g.c += index * g.m * g.cRowStride;
  g.batch = 1;
  return g;
}

Gemm columnsOf(Gemm g, Range columns) {
  g.b = shifted(g.b, 0, columns.begin);
  g.c += columns.begin;
  if (g.bias) g.bias += columns.begin;
  g.n = columns.end - columns.begin;
  return g;
}

}  // namespace

void multiplyHere(const Routines& simd, const Gemm& gemm) {
  constexpr int64_t kRowsPerPacking = 1024;
  const Tiling tiling{divideUp(gemm.m, kRowsPerPacking), divideUp(gemm.n, blockWidth())};
  for (int64_t tile = 0; tile < tiling.count(); ++tile) tiling.multiply(simd, gemm, tile);
}

int64_t CpuKernels::packedFloats(const Pack& pack) const {
  return Depths(pack.k, inPairs(pack) ? 2 : 1).elements * paddedWidth(simd_, pack.n);
}

void CpuKernels::run(const Pack& pack) {
  constexpr int64_t kWidth = 128;
  const Depths depths(pack.k, inPairs(pack) ? 2 : 1);
  const int64_t across = divideUp(pack.n, kWidth);
  pool_.runRanges(depths.count * across, depths.full * kWidth / 2, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t column = task % across * kWidth;
      packBlock(simd_, pack.b, depths.rangeOf(task / across),
                {column, std::min(column + kWidth, pack.n)}, inPairs(pack),
                pack.out + packedOffset(depths, paddedWidth(simd_, pack.n), task / across, column));
    }
  });
}

void CpuKernels::run(const Gemm& gemm) {
  if (gemm.m == 0 || gemm.n == 0) return;
  if (gemm.weights) return multiplyWeights(gemm);
  const auto threads = static_cast<int64_t>(pool_.threads());
  const bool isOneTask = pool_.piecesFor(cyclesOf(gemm)) == 1 && gemm.m <= 2 * kMaxRows;
  if (gemm.batch >= 4 * threads || isOneTask) {
    pool_.runRanges(gemm.batch, cyclesOf(gemm), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) multiplyHere(simd_, productOf(gemm, i));
    });
    return;
  }

  const auto multiplyShared = [&](const Gemm& g) {
    const Tiling tiling = chooseTiling(simd_, g, pool_);
    pool_.run(tiling.count(), [&](int64_t tile) { tiling.multiply(simd_, g, tile); });
  };
  // Tiles that share their columns share one packing of them; a tile that has them alone packs
  // them as it goes.
  const bool packsAhead = !gemm.packedB && chooseTiling(simd_, gemm, pool_).rowParts > 1;
  const int64_t strips = std::clamp<int64_t>(divideUp(gemm.k * gemm.n, kMaxSharedFloats), 1,
                                             divideUp(gemm.n, blockWidth()));
  static thread_local Scratch scratch;
  for (int64_t i = 0; i < gemm.batch; ++i) {
    if (!packsAhead) {
      multiplyShared(productOf(gemm, i));
      continue;
    }
    for (int64_t strip = 0; strip < strips; ++strip) {
      Gemm part = columnsOf(productOf(gemm, i), evenPart(gemm.n, blockWidth(), strips, strip));
      Pack pack{part.k, part.n, part.b, part.operandType};
      part.packedB = pack.out = scratch.take(packedFloats(pack));
      run(pack);
      multiplyShared(part);
    }
  }
}

}  // namespace weft::kernel
