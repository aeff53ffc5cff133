#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>
#include <vector>

#include "backend/cpu/blocks.h"
#include "backend/cpu/cpu_kernels.h"
#include "backend/cpu/partition.h"
#include "backend/indexing.h"

namespace weft::kernel {
namespace {

/// Moves runs of 4-byte elements, which cover float32 and indices.
struct Mover {
  const Routines& simd;
  bool accumulate;

  void operator()(float* to, const float* from, int64_t count) const {
    if (accumulate) {
      simd.pointwise[static_cast<int>(Fn::Add)](to, to, from, nullptr, count);
    } else if (count == 1) {
      std::memcpy(to, from, sizeof(float));
    } else {
      std::memcpy(to, from, count * sizeof(float));
    }
  }
};

/// Makes the axis along which the source is contiguous the last but one, unless it is the last.
void moveSourceRunsInward(Copy& copy) {
  for (int axis = 0; axis < copy.fromLayout.rank - 2; ++axis) {
    if (copy.fromLayout.strides[axis] != 1) continue;
    for (Layout* layout : {&copy.fromLayout, &copy.toLayout}) {
      std::swap(layout->extents[axis], layout->extents[layout->rank - 2]);
      std::swap(layout->strides[axis], layout->strides[layout->rank - 2]);
    }
    return;
  }
}

bool isTransposition(const Copy& copy) {
  const Layout& from = copy.fromLayout;
  return !copy.accumulate && from.rank >= 2 && from.strides[from.rank - 2] == 1 &&
         from.innerStride() > 1 && copy.toLayout.innerStride() == 1;
}

void transposeMatrices(const Routines& simd, ThreadPool& pool, const Copy& copy) {
  constexpr int64_t kCacheLine = 16, kElementsPerStrip = 4096;
  const Layout& from = copy.fromLayout;
  const Layout& to = copy.toLayout;
  const int64_t rows = to.extents[to.rank - 2];
  const int64_t columns = to.innerExtent();
  // A strip has at least a cache line of each output row. The last one also takes the ragged rest.
  const int64_t width = divideUp(kElementsPerStrip / kCacheLine, rows) * kCacheLine;
  const int64_t strips = std::max<int64_t>(columns / width, 1);
  pool.runRanges(to.count() / (rows * columns) * strips, std::min(width, columns) * rows,
                 [&](int64_t begin, int64_t end) {
                   for (int64_t task = begin; task < end; ++task) {
                     const int64_t column = task % strips * width;
                     const int64_t corner = task / strips * rows * columns + column;
                     simd.transpose(static_cast<const float*>(copy.from) + from.offsetOf(corner),
                                    from.innerStride(),
                                    task % strips + 1 < strips ? width : columns - column, rows,
                                    static_cast<float*>(copy.to) + to.offsetOf(corner),
                                    to.strides[to.rank - 2]);
                   }
                 });
}

void copyBlocks(const Routines& simd, ThreadPool& pool, const Copy& copy) {
  const Layout& from = copy.fromLayout;
  const Layout& to = copy.toLayout;
  pool.runRanges(to.count(), 1, [&](int64_t begin, int64_t end) {
    forEachBlock(to, {begin, end}, [&](int64_t first, int64_t rows, int64_t columns) {
      simd.copyBlock({rows, columns, static_cast<const float*>(copy.from) + from.offsetOf(first),
                      rowStrideOf(from), from.innerStride(),
                      static_cast<float*>(copy.to) + to.offsetOf(first), rowStrideOf(to),
                      to.innerStride(), copy.accumulate});
    });
  });
}

/// Calls `visit(list position, table position, count)` for row `j` of block `o`.
template <class Visitor>
void forEachRun(const Indexing& at, int64_t o, int64_t j, const Visitor& visit) {
  const int64_t run = at.perInner ? 1 : at.inner;
  for (int64_t i = 0; i < at.inner; i += run) {
    visit((o * at.count + j) * at.inner + i, tablePosition(at, o, j, i), run);
  }
}

/// Calls `visit(list position, table position)` for a range of single elements, for which a
/// division each would cost more than the copying.
template <class Visitor>
void forEachColumn(const Indexing& at, int64_t begin, int64_t end, const Visitor& visit) {
  while (begin < end) {
    const int64_t o = begin / at.count;
    const int64_t table = o * at.extent;
    const uint32_t* index = at.indices + (at.perOuter ? begin : begin % at.count);
    for (const int64_t last = std::min(end, (o + 1) * at.count); begin < last; ++begin)
      visit(begin, table + *index++);
  }
}

// Keeps the best positions so far in order, and skips at vector speed what cannot join them.
void selectBest(const Routines& simd, const TopK& topk, const float* row, uint32_t* best) {
  const float sign = topk.descending ? 1 : -1;
  const auto beats = [&](float a, float b) {
    if (!topk.descending) std::swap(a, b);
    return a > b || (std::isnan(a) && !std::isnan(b));
  };
  for (int64_t j = 0; j < topk.columns; ++j) {
    int64_t place = j;
    if (j >= topk.k) {
      const float worst = row[best[topk.k - 1]];
      j += simd.findAbove(row + j, topk.columns - j, sign, sign * worst);
      if (j == topk.columns || !beats(row[j], worst)) continue;
      place = topk.k - 1;
    }
    for (; place > 0 && beats(row[j], row[best[place - 1]]); --place) best[place] = best[place - 1];
    best[place] = static_cast<uint32_t>(j);
  }
}

// For a large k. Candidates pile up until there are twice as many, and are then halved, which
// takes time in proportion to the row.
void selectMany(const Routines& simd, const TopK& topk, const float* row, uint32_t* best) {
  const float sign = topk.descending ? 1 : -1;
  const auto comesFirst = [&](uint32_t i, uint32_t j) {
    const float a = row[topk.descending ? i : j];
    const float b = row[topk.descending ? j : i];
    if (std::isnan(a) != std::isnan(b)) return std::isnan(a);
    return a > b || (!(a < b) && i < j);
  };
  std::vector<uint32_t> candidates;
  std::optional<float> worst;
  for (int64_t j = 0; j < topk.columns; ++j) {
    if (worst) j += simd.findAbove(row + j, topk.columns - j, sign, sign * *worst);
    if (j < topk.columns) candidates.push_back(static_cast<uint32_t>(j));
    if (std::ssize(candidates) < 2 * topk.k) continue;
    std::ranges::nth_element(candidates, candidates.begin() + topk.k - 1, comesFirst);
    candidates.resize(topk.k);
    worst = row[candidates.back()];
  }
  std::ranges::sort(candidates, comesFirst);
  std::copy_n(candidates.begin(), topk.k, best);
}

}  // namespace

void CpuKernels::run(const Copy& copy) {
  if (copy.elementSize != sizeof(float)) return ReferenceKernels::run(copy);
  if (copy.toLayout.count() == 0) return;
  Copy merged = copy;
  mergeAxes(merged.fromLayout, merged.toLayout);
  moveSourceRunsInward(merged);
  (isTransposition(merged) ? transposeMatrices : copyBlocks)(simd_, pool_, merged);
}

void CpuKernels::run(const Cast& cast) {
  const bool widens = isNarrowFloat(cast.fromType) && cast.toType == Type::float32;
  const bool narrows = cast.fromType == Type::float32 && isNarrowFloat(cast.toType);
  if (!widens && !narrows) return ReferenceKernels::run(cast);
  const Operand input{.data = cast.from, .type = cast.fromType};
  const Instruction store{Fn::Identity, {}, cast.to, cast.toType};
  run(Map{cast.count, {&input, 1}, {&store, 1}});
}

void CpuKernels::run(const Gather& gather) {
  const Indexing& at = gather.at;
  if (at.elementSize != sizeof(float)) return ReferenceKernels::run(gather);
  checkIndices(at);
  const Mover move{simd_, false};
  pool_.runRanges(at.outer * at.count, at.inner + 8, [&](int64_t begin, int64_t end) {
    if (at.inner == 1) {
      return forEachColumn(at, begin, end, [&](int64_t inList, int64_t inTable) {
        static_cast<float*>(gather.list)[inList] = static_cast<const float*>(gather.table)[inTable];
      });
    }
    for (int64_t row = begin; row < end; ++row) {
      forEachRun(at, row / at.count, row % at.count,
                 [&](int64_t inList, int64_t inTable, int64_t n) {
                   move(static_cast<float*>(gather.list) + inList,
                        static_cast<const float*>(gather.table) + inTable, n);
                 });
    }
  });
}

// Rows of one block may meet in the table, so only the blocks are shared out.
void CpuKernels::run(const Scatter& scatter) {
  const Indexing& at = scatter.at;
  if (at.elementSize != sizeof(float)) return ReferenceKernels::run(scatter);
  checkIndices(at);
  const Mover move{simd_, scatter.accumulate};
  pool_.runRanges(at.outer, at.count * (at.inner + 8), [&](int64_t begin, int64_t end) {
    if (at.inner == 1 && scatter.accumulate) {
      return forEachColumn(at, begin * at.count, end * at.count,
                           [&](int64_t inList, int64_t inTable) {
                             static_cast<float*>(scatter.table)[inTable] +=
                                 static_cast<const float*>(scatter.list)[inList];
                           });
    }
    for (int64_t row = begin * at.count; row < end * at.count; ++row) {
      forEachRun(at, row / at.count, row % at.count,
                 [&](int64_t inList, int64_t inTable, int64_t n) {
                   move(static_cast<float*>(scatter.table) + inTable,
                        static_cast<const float*>(scatter.list) + inList, n);
                 });
    }
  });
}

void CpuKernels::run(const TopK& topk) {
  constexpr int64_t kMostInserted = 32;
  const bool inserts = topk.type == Type::float32 && topk.k <= kMostInserted;
  pool_.runRanges(topk.rows, topk.columns * (inserts ? 1 : 100), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      TopK one = topk;
      one.rows = 1;
      one.in = static_cast<const char*>(topk.in) + row * topk.columns * sizeOf(topk.type);
      one.out = topk.out + row * topk.k;
      if (topk.type == Type::float32) {
        (inserts ? selectBest : selectMany)(simd_, one, static_cast<const float*>(one.in), one.out);
      } else {
        ReferenceKernels::run(one);
      }
    }
  });
}

}  // namespace weft::kernel
