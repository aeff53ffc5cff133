#include "backend/layout.h"

#include "core/shapes.h"

namespace weft::kernel {

Layout Layout::dense(const Shape& shape) { return broadcast(shape, shape); }

Layout Layout::broadcast(const Shape& from, const Shape& to) {
  Layout layout{.rank = rankOf(to)};
  int64_t stride = 1;
  for (int axis = layout.rank - 1, own = rankOf(from) - 1; axis >= 0; --axis, --own) {
    const int ownExtent = own >= 0 ? from.data()[own] : 1;
    layout.extents[axis] = to.data()[axis];
    layout.strides[axis] = ownExtent == to.data()[axis] ? stride : 0;
    stride *= ownExtent;
  }
  return layout;
}

int64_t Layout::count() const {
  int64_t product = 1;
  for (int axis = 0; axis < rank; ++axis) product *= extents[axis];
  return product;
}

void mergeAxes(Layout& a, Layout& b) {
  const int rank = a.rank;
  int last = 0;
  for (int axis = 1; axis < rank; ++axis) {
    const int64_t extent = a.extents[axis];
    if (extent == 1) continue;
    const bool continues = a.extents[last] == 1 || (a.strides[last] == a.strides[axis] * extent &&
                                                    b.strides[last] == b.strides[axis] * extent);
    const int64_t merged = continues ? a.extents[last] * extent : extent;
    if (!continues) ++last;
    a.extents[last] = b.extents[last] = merged;
    a.strides[last] = a.strides[axis];
    b.strides[last] = b.strides[axis];
  }
  a.rank = b.rank = last + 1;
}

}  // namespace weft::kernel
