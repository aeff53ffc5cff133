#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>
#include <vector>

#include "backend/indexing.h"
#include "backend/reference/reference_kernels.h"
#include "core/convert.h"

namespace weft::kernel {
namespace {

void moveElement(void* to, int64_t toPosition, const void* from, int64_t fromPosition, size_t size,
                 bool accumulate) {
  if (accumulate) {
    const reference::Reals reals(size == sizeof(double) ? Type::float64 : Type::float32);
    reals.add(static_cast<float*>(to), toPosition,
              reals.get(static_cast<const float*>(from), fromPosition));
  } else {
    const auto width = static_cast<int64_t>(size);
    std::memcpy(static_cast<char*>(to) + toPosition * width,
                static_cast<const char*>(from) + fromPosition * width, size);
  }
}

template <class Visitor>
void forEachLink(const Indexing& at, const Visitor& visit) {
  checkIndices(at);
  int64_t listPosition = 0;
  for (int64_t o = 0; o < at.outer; ++o) {
    for (int64_t j = 0; j < at.count; ++j) {
      for (int64_t i = 0; i < at.inner; ++i) visit(listPosition++, tablePosition(at, o, j, i));
    }
  }
}

}  // namespace

void ReferenceKernels::run(const Copy& copy) {
  const int64_t count = copy.toLayout.count();
  for (int64_t i = 0; i < count; ++i) {
    moveElement(copy.to, copy.toLayout.offsetOf(i), copy.from, copy.fromLayout.offsetOf(i),
                copy.elementSize, copy.accumulate);
  }
}

void ReferenceKernels::run(const Gather& gather) {
  forEachLink(gather.at, [&](int64_t inList, int64_t inTable) {
    moveElement(gather.list, inList, gather.table, inTable, gather.at.elementSize, false);
  });
}

void ReferenceKernels::run(const Scatter& s) {
  forEachLink(s.at, [&](int64_t inList, int64_t inTable) {
    moveElement(s.table, inTable, s.list, inList, s.at.elementSize, s.accumulate);
  });
}

void ReferenceKernels::run(const TopK& topk) {
  std::vector<uint32_t> order(topk.columns);
  for (int64_t row = 0; row < topk.rows; ++row) {
    const std::function<bool(uint32_t, uint32_t)> isLess =
        visitPlainType(topk.type, [&]<class T>(T) {
          const T* values = static_cast<const T*>(topk.in) + row * topk.columns;
          return std::function([values](uint32_t i, uint32_t j) {
            return values[i] < values[j] || (values[j] != values[j] && values[i] == values[i]);
          });
        });
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, [&](uint32_t i, uint32_t j) {
      return topk.descending ? isLess(j, i) : isLess(i, j);
    });
    std::copy_n(order.begin(), topk.k, topk.out + row * topk.k);
  }
}

}  // namespace weft::kernel
