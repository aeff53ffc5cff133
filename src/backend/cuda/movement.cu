// Copies, gathers and scatters.
#include <bit>

#include "backend/cuda/octets.h"
#include "backend/cuda/stream.h"
#include "backend/indexing.h"
#include "core/convert.h"

namespace weft::kernel::cuda {
namespace {

/// Calls `visit` with a Quad if that divides all of `bytes`, and otherwise with a word of `size`.
template <class Visitor>
void visitWidest(size_t size, uintptr_t bytes, const Visitor& visit) {
  bytes % sizeof(Quad) == 0 ? visit(Quad{}) : visitWord(size, visit);
}

uintptr_t bitsOf(const void* address) { return reinterpret_cast<uintptr_t>(address); }

template <class Word>
void copyWords(const Copy& copy) {
  forEach(copy.toLayout.count(), [=] __device__(int64_t i) {
    static_cast<Word*>(copy.to)[copy.toLayout.offsetOf(i)] =
        static_cast<const Word*>(copy.from)[copy.fromLayout.offsetOf(i)];
  });
}

void addFloats(const Copy& copy) {
  forEach(copy.toLayout.count(), [=] __device__(int64_t i) {
    static_cast<float*>(copy.to)[copy.toLayout.offsetOf(i)] +=
        static_cast<const float*>(copy.from)[copy.fromLayout.offsetOf(i)];
  });
}

template <class Word>
void gatherWords(const Gather& gather, IndexCheck indices) {
  forEach(gather.at.outer * gather.at.count * gather.at.inner, [=] __device__(int64_t position) {
    const Indexing& at = gather.at;
    const int64_t i = position % at.inner;
    const int64_t o = position / at.inner / at.count;
    const uint32_t index = indexAt(at, o, position / at.inner % at.count, i);
    static_cast<Word*>(gather.list)[position] =
        indices.passes(index, at.extent)
            ? static_cast<const Word*>(gather.table)[(o * at.extent + index) * at.inner + i]
            : Word{};
  });
}

/// Tables that get rows at the same indices.
struct RowWrites {
  Scatter scatters[kMostSiblings];
  int64_t count;
};

/// Each row is written unless a later one has the same index.
template <class Word>
void overwriteRows(const RowWrites& writes, IndexCheck indices) {
  const Indexing at = writes.scatters[0].at;
  // The search for a repeat waits for memory, so it gets more threads than a copy would.
  forEachRow(at.outer * at.count, std::max(at.inner, 4 * at.count), [=] __device__(int64_t row) {
    const int64_t o = row / at.count;
    const int64_t j = row % at.count;
    const uint32_t index = indexAt(at, o, j, 0);
    int repeats = 0;
    const uint32_t* list = at.indices + (at.perOuter ? o * at.count : 0);
    const auto count = static_cast<int>(at.count);
#pragma unroll 8
    for (auto later = static_cast<int>(j + 1 + threadIdx.x); later < count; later += blockDim.x)
      repeats += list[later] == index ? 1 : 0;
    if (teamSum(repeats) > 0) return;
    for (int number = 0; number < static_cast<int>(kMostSiblings); ++number) {
      const Scatter& s = writes.scatters[number];
      if (number >= writes.count || !indices.passes(index, s.at.extent)) continue;
      for (const int64_t i : Share(s.at.inner))
        static_cast<Word*>(s.table)[(o * s.at.extent + index) * s.at.inner + i] =
            static_cast<const Word*>(s.list)[row * s.at.inner + i];
    }
  });
}

/// False, with nothing done, unless they overwrite a few whole rows, and alike.
bool overwritesFewRows(Stream& stream, std::span<const Scatter> scatters) {
  // Beyond this, looking for repeats costs more than sorting.
  constexpr int64_t kFewRows = 8192;
  const Indexing& first = scatters[0].at;
  RowWrites writes{};
  uintptr_t bytes = 0;
  for (const Scatter& s : scatters) {
    if (s.accumulate || s.at.perInner || s.at.count > kFewRows || s.at.outer != first.outer ||
        s.at.elementSize != first.elementSize)
      return false;
    bytes |= bitsOf(s.table) | bitsOf(s.list) | s.at.inner * s.at.elementSize;
    writes.scatters[writes.count++] = s;
  }
  visitWidest(first.elementSize, bytes, [&]<class Word>(Word) {
    for (Scatter& s : writes.scatters)
      s.at.inner /= static_cast<int64_t>(sizeof(Word) / first.elementSize);
    overwriteRows<Word>(writes, stream.memory->indexCheck());
  });
  return true;
}

/// The indices, sorted by their targets. Each has a run of elements for every axis along which the
/// indices do not vary.
struct Links {
  uint64_t* targets;
  uint32_t* entries;
  int64_t count;
  /// The target of a bad index, beyond all others.
  uint64_t nowhere;
};

Links sortedLinks(Stream& stream, const Indexing& at) {
  const int64_t count = indexCount(at);
  const int64_t inner = at.perInner ? at.inner : 1;
  Links links{stream.scratch<uint64_t>(count), stream.scratch<uint32_t>(count), count,
              static_cast<uint64_t>((at.perOuter ? at.outer : 1) * at.extent * inner)};
  const IndexCheck indices = stream.memory->indexCheck();
  forEach(count, [=] __device__(int64_t entry) {
    const uint32_t index = at.indices[entry];
    const int64_t target = (entry / inner / at.count * at.extent + index) * inner + entry % inner;
    links.targets[entry] = indices.passes(index, at.extent) ? target : links.nowhere;
    links.entries[entry] = static_cast<uint32_t>(entry);
  });
  sortPairs(stream, links.targets, links.entries, count, std::bit_width(links.nowhere | 1));
  return links;
}

/// The first link after `first` that has another target.
__device__ int64_t endOfRun(const Links& links, int64_t first) {
  const auto isAlike = [&](int64_t link) {
    return link < links.count && links.targets[link] == links.targets[first];
  };
  int64_t step = 1;
  while (isAlike(first + step)) step *= 2;
  int64_t last = first + step / 2;
  for (step /= 4; step > 0; step /= 2) last += isAlike(last + step) ? step : 0;
  return last + 1;
}

/// The first link to a target does the work of all, in their order, so that sums repeat.
template <class Word, class Merge>
void scatterSorted(const Scatter& s, const Links& links, Merge merge) {
  const int64_t outer = s.at.perOuter ? 1 : s.at.outer;
  const int64_t inner = s.at.perInner ? 1 : s.at.inner;
  forEach(outer * links.count * inner, [=] __device__(int64_t task) {
    const int64_t i = task % inner;
    const int64_t o = task / inner / links.count;
    int64_t link = task / inner % links.count;
    const uint64_t target = links.targets[link];
    if (target == links.nowhere || (link > 0 && links.targets[link - 1] == target)) return;
    Word& place = static_cast<Word*>(s.table)[(o * links.nowhere + target) * inner + i];
    Word value = place;
    // With the end known beforehand, the loads of a frequent word's many rows can overlap.
    const int64_t end = endOfRun(links, link);
#pragma unroll 8
    for (; link < end; ++link) {
      const int64_t from = (o * links.count + links.entries[link]) * inner + i;
      value = merge(value, static_cast<const Word*>(s.list)[from]);
    }
    place = value;
  });
}

struct Adding {
  __device__ float operator()(float sum, float next) const { return sum + next; }
};
struct Replacing {
  template <class Word>
  __device__ Word operator()(Word /*earlier*/, Word next) const {
    return next;
  }
};

}  // namespace

void run(Stream& /*stream*/, const Copy& given) {
  Copy copy = given;
  mergeAxes(copy.fromLayout, copy.toLayout);
  if (copy.accumulate) return addFloats(copy);
  const int last = copy.toLayout.rank - 1;
  uintptr_t bytes = bitsOf(copy.from) | bitsOf(copy.to);
  for (const Layout* layout : {&copy.fromLayout, &copy.toLayout}) {
    bytes |= layout->innerStride() == 1 ? layout->innerExtent() * copy.elementSize : 1;
    for (int axis = 0; axis < last; ++axis) bytes |= layout->strides[axis] * copy.elementSize;
  }
  visitWidest(copy.elementSize, bytes, [&]<class Word>(Word) {
    const auto each = static_cast<int64_t>(sizeof(Word) / copy.elementSize);
    for (Layout* layout : {&copy.fromLayout, &copy.toLayout}) {
      layout->extents[last] /= each;
      for (int axis = 0; axis < last; ++axis) layout->strides[axis] /= each;
    }
    copyWords<Word>(copy);
  });
}

void run(Stream& stream, const Gather& given) {
  Gather gather = given;
  const size_t size = gather.at.elementSize;
  const uintptr_t row = gather.at.perInner ? 1 : gather.at.inner * size;
  visitWidest(size, bitsOf(gather.table) | bitsOf(gather.list) | row, [&]<class Word>(Word) {
    gather.at.inner /= static_cast<int64_t>(sizeof(Word) / size);
    gatherWords<Word>(gather, stream.memory->indexCheck());
  });
}

void run(Stream& stream, const Scatter& s) {
  if (s.at.outer * s.at.count * s.at.inner == 0 || overwritesFewRows(stream, {&s, 1})) return;
  if (s.accumulate) return scatterSorted<float>(s, sortedLinks(stream, s.at), Adding{});
  visitWord(s.at.elementSize, [&]<class Word>(Word) {
    scatterSorted<Word>(s, sortedLinks(stream, s.at), Replacing{});
  });
}

void run(Stream& stream, const Siblings<Scatter>& scatters) {
  if (overwritesFewRows(stream, scatters.kernels)) return;
  for (const Scatter& s : scatters.kernels) run(stream, s);
}

}  // namespace weft::kernel::cuda
