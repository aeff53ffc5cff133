#include <algorithm>
#include <utility>

#include "core/convert.h"
#include "graph/operators/call.h"
#include "weft/attention.h"
#include "weft/operators.h"

namespace weft {
namespace {

using ir::Ref;

bool agreeOffAxis(const Shape& a, const Shape& b, int axis) {
  return a.size() == b.size() && withExtent(a, axis, b[axis]) == b;
}

void requireBroadcastOffAxis(const Call& call, const Shape& indices, const Shape& shape, int axis) {
  if (indices.size() != shape.size()) call.fail("the ranks differ");
  for (int i = 0; i < rankOf(shape); ++i) {
    if (i != axis && indices[i] != 1 && indices[i] != shape[i])
      call.fail("the indices do not broadcast on axis {}", i);
  }
}

/// Integers of another type as uint32. A cast would let a wrong class wrap around unseen.
Ref checkedClasses(const Ref& integers, int classes) {
  if (integers->type == Type::uint32) return integers;
  return ir::computed<IndexType>(
      *integers->tape, integers->shape, {&integers, 1}, [classes](auto out, ir::Node& node) {
        HostView view = ir::valueOnHost(node.input(0));
        visitPlainType(node.input(0).type, [&]<class T>(T) {
          if constexpr (std::is_integral_v<T>) {
            for (size_t i = 0; i < out.size(); ++i) {
              const auto index = +view.data<T>()[i];
              if (std::cmp_less(index, 0) || std::cmp_greater_equal(index, classes))
                throwError("one_hot: index {} at position {} is outside {} classes", index, i,
                           classes);
              out[i] = static_cast<IndexType>(index);
            }
          }
        });
      });
}

template <class Indices>
Expr selected(const char* name, const Expr& a, int ax, const Indices& indices) {
  Call call(name);
  const Ref x = call.operand(a);
  const int axis = call.axis(x->shape, ax);
  const Ref list = call.indices(indices);
  if (list->shape.size() != 1) call.fail("the indices must be a vector");
  return call.result(ir::select(x, axis, list), name);
}

Expr sliced(const char* name, const Expr& a, int ax, const Slice& s) {
  Call call(name);
  const Ref x = call.operand(a);
  const int axis = call.axis(x->shape, ax);
  const int extent = x->shape[axis];
  const bool endFits = s.end == Slice::END || (s.end >= -extent && s.end <= extent);
  if (s.stride == 0) call.fail("the stride is 0");
  if (s.begin < -extent || s.begin >= extent || !endFits) {
    call.fail("{} to {} is outside axis {}", s.begin, s.end, ax);
  }
  const Slice bounds = x->shape.slice(s, axis);
  const int64_t end = s.end == Slice::END && s.stride < 0 ? -1 : bounds.end;
  const int64_t distance = s.stride > 0 ? end - bounds.begin : bounds.begin - end;
  if (distance <= 0) call.fail("{} to {} by {} selects nothing", s.begin, s.end, s.stride);
  const auto count = static_cast<int>((distance - 1) / std::abs(int64_t{s.stride}) + 1);
  return call.result(ir::slice(x, axis, bounds.begin, count, count == 1 ? 1 : s.stride), "slice");
}

/// The matrix, the indices, and the rows.
std::array<Ref, 3> rowsToWrite(Call& call, const Expr& a, const Expr& indices, const Expr& source) {
  const Ref x = call.matching(a);
  const Ref at = call.indices(indices);
  const Ref values = call.matching(source);
  if (x->shape.size() != 2 || !agreeOffAxis(x->shape, values->shape, 0) ||
      at->shape != Shape{values->shape[0]})
    call.fail("needs two matrices of one width, and an index for each row of the second");
  return {x, at, values};
}

}  // namespace

Expr gather(Expr a, int axis, Expr indices) {
  Call call("gather");
  const Ref x = call.operand(a);
  const Ref at = call.indices(indices);
  const int along = call.axis(x->shape, axis);
  requireBroadcastOffAxis(call, at->shape, x->shape, along);
  return call.result(ir::gather(x, along, at), "gather");
}

Expr scatter(Expr a, int axis, Expr indices, Expr source) {
  Call call("scatter");
  const Ref x = call.matching(a);
  const Ref at = call.indices(indices);
  const Ref values = call.matching(source);
  const int along = call.axis(x->shape, axis);
  if (at->shape != values->shape || !agreeOffAxis(x->shape, at->shape, along)) {
    call.fail("indices and source need one shape, which is a's but for axis {}", axis);
  }
  return call.result(ir::scatter(x, along, at, values), "scatter");
}

Expr scatter_add(Expr a, int axis, Expr indices, Expr source) {
  Call call("scatter_add");
  const Ref x = call.floats(a);
  const Ref at = call.indices(indices);
  const Ref values = call.floats(source);
  const int along = call.axis(x->shape, axis);
  requireBroadcastOffAxis(call, at->shape, x->shape, along);
  if (const Shape fitting = withExtent(x->shape, along, at->shape[along]); values->shape != fitting)
    call.fail("the source must have the shape {}", bracketed(fitting));
  const ir::Term sums = ir::scatterAdd(ir::asFloat(values), along, at, x->shape[along]);
  return call.rounded(sums + ir::asFloat(x), "scatter_add");
}

Expr one_hot(Expr indices, int classes, Type type) {
  Call call("one_hot");
  const Ref given = call.operand(indices);
  if (!isInt(given->type)) call.fail("the indices must be integers, not {}", given->type);
  if (classes < 1) call.fail("there must be at least 1 class, not {}", classes);
  if (!isPlain(type)) call.fail("{} is not a plain type", type);
  if (given->shape.size() == Shape::kMaxRank) call.fail("there is no room for another axis");
  const int axis = rankOf(given->shape);
  const Ref at = ir::reshape(checkedClasses(given, classes), withNewAxis(given->shape, axis));
  const Ref zeros = ir::full(*at->tape, type, withExtent(at->shape, axis, classes), 0);
  return call.result(ir::scatter(zeros, axis, at, ir::full(*at->tape, type, at->shape, 1)),
                     "one_hot");
}

Expr overwrite(Expr a, int axis, size_t begin, Expr source) {
  Call call("overwrite");
  const Ref x = call.matching(a);
  const Ref values = call.matching(source);
  const int along = call.axis(x->shape, axis);
  if (!agreeOffAxis(x->shape, values->shape, along) || begin > INT_MAX ||
      static_cast<int>(begin) > x->shape[along] - values->shape[along]) {
    call.fail("the source does not fit at {} on axis {}", begin, axis);
  }
  return call.result(ir::paste(x, along, static_cast<int>(begin), values), "overwrite");
}

Expr overwriteRows(Expr a, Expr indices, Expr source) {
  Call call("overwriteRows");
  const auto [x, at, values] = rowsToWrite(call, a, indices, source);
  return call.result(ir::scatter(x, 0, ir::reshape(at, {values->shape[0], 1}), values),
                     "overwriteRows");
}

Expr writeRows(Expr a, Expr indices, Expr source) {
  Call call("writeRows");
  const auto [x, at, values] = rowsToWrite(call, a, indices, source);
  if (x->op != ir::Op::Constant || x->trainable || x->memoized)
    call.fail("the first operand must be a constant; see overwriteRows");
  const bool overlaps = &viewedBy(*values) == x.get();
  return call.result(ir::writeRows(x, at, overlaps ? ir::copy(values) : values), "writeRows");
}

using Indices = std::vector<IndexType>;
using IndexList = std::initializer_list<IndexType>;

Expr index_select(Expr a, int axis, Expr indices) {
  return selected("index_select", a, axis, indices);
}
Expr index_select(Expr a, int axis, const Indices& indices) {
  return selected("index_select", a, axis, indices);
}
Expr index_select(Expr a, int axis, IndexList indices) {
  return selected("index_select", a, axis, Indices(indices));
}
Expr rows(Expr a, Expr indices) { return selected("rows", a, 0, indices); }
Expr rows(Expr a, const Indices& indices) { return selected("rows", a, 0, indices); }
Expr rows(Expr a, IndexList indices) { return selected("rows", a, 0, Indices(indices)); }
Expr cols(Expr a, Expr indices) { return selected("cols", a, -1, indices); }
Expr cols(Expr a, const Indices& indices) { return selected("cols", a, -1, indices); }
Expr cols(Expr a, IndexList indices) { return selected("cols", a, -1, Indices(indices)); }

Expr slice(Expr a, int axis, Slice s) { return sliced("slice", a, axis, s); }
Expr slice(Expr a, int axis, int index) { return sliced("slice", a, axis, Slice(index)); }

Expr narrow(Expr a, int axis, size_t start, size_t length) {
  const auto bound = [](size_t position) {
    return static_cast<int>(std::min<size_t>(position, Slice::END - 1));
  };
  return sliced("narrow", a, axis,
                {bound(start), bound(static_cast<size_t>(bound(start)) + bound(length))});
}

}  // namespace weft
