// The diagonals and triangles of matrices.
#include "graph/operators/diagonals.h"

#include <algorithm>

#include "graph/operators/call.h"
#include "weft/operators.h"

namespace weft {
namespace {

using ir::Ref;
using ir::Term;

/// `x` where the mask, which broadcasts, is 1, and zeros where the mask is 0.
Ref zeroedOutside(const Ref& x, const Term& mask) {
  if (hasArithmetic(*x)) return ir::cast(where(mask, ir::asFloat(x), 0), x->type);
  // Arithmetic would round large integers, so the mask picks one of two rows instead.
  const Shape row{1, toExtent(x->count)};
  const Ref choices[] = {ir::full(*x->tape, x->type, row, 0), ir::reshape(x, row)};
  const Ref picks = ir::reshape(ir::expand(ir::cast(mask, Type::uint32), x->shape), row);
  return ir::reshape(ir::gather(ir::concat(choices, 0), 0, picks), x->shape);
}

/// Keeps the elements whose column compares in that way with the diagonal's column in their row.
Expr triangle(const char* name, Fn comparison, const Expr& a, int offset) {
  constexpr int kMostColumns = 1 << 24;  // float32 tells that many whole numbers apart
  Call call(name);
  const Ref x = call.operand(a);
  if (x->shape.size() < 2) call.fail("needs at least two axes");
  const int columns = x->shape[-1];
  if (columns > kMostColumns) call.fail("a matrix may have at most {} columns", kMostColumns);
  const auto countingFrom = [&](int64_t first, const Shape& shape) -> Term {
    return ir::asFloat(ir::computed<float>(*x->tape, shape, {}, [=](auto out, ir::Node& node) {
      for (int64_t i = 0; i < node.count; ++i) out[i] = static_cast<float>(first + i);
    }));
  };
  const Term column = countingFrom(0, {columns});
  const Term onDiagonal = countingFrom(offset, {x->shape[-2], 1});
  const Ref result = zeroedOutside(x, Term::apply(comparison, column, onDiagonal, 0));
  result->isBoolean = x->isBoolean;
  return call.result(result, name);
}

}  // namespace

Ref diagonalOf(const Ref& a, int offset, int rowAxis, int columnAxis) {
  const int rank = rankOf(a->shape);
  ir::TransposeArgs order{};
  Shape flat;
  flat.resize(rank - 1);
  int kept = 0;
  for (int axis = 0; axis < rank; ++axis) {
    if (axis == rowAxis || axis == columnAxis) continue;
    flat.dim(kept) = a->shape[axis];
    order.axes[kept++] = static_cast<int8_t>(axis);
  }
  order.axes[kept] = static_cast<int8_t>(rowAxis);
  order.axes[kept + 1] = static_cast<int8_t>(columnAxis);
  const Ref matrices = std::is_sorted(order.axes, order.axes + rank) ? a : ir::transpose(a, order);

  const int64_t rows = a->shape[rowAxis];
  const int64_t columns = a->shape[columnAxis];
  const int64_t firstRow = std::max<int64_t>(-int64_t{offset}, 0);
  const int64_t firstColumn = std::max(offset, 0);
  const int length =
      toExtent(std::max<int64_t>(std::min(rows - firstRow, columns - firstColumn), 0));
  flat.dim(kept) = toExtent(rows * columns);
  return ir::slice(ir::reshape(matrices, flat), kept,
                   length > 0 ? toExtent(firstRow * columns + firstColumn) : 0, length,
                   length > 1 ? toExtent(columns + 1) : 1);
}

Expr tril(Expr a, int diagonal) { return triangle("tril", Fn::Le, a, diagonal); }
Expr triu(Expr a, int diagonal) { return triangle("triu", Fn::Ge, a, diagonal); }

Expr diagonal(Expr a, int offset, int axis1, int axis2) {
  Call call("diagonal");
  const Ref x = call.operand(a);
  const int rowAxis = call.axis(x->shape, axis1);
  const int columnAxis = call.axis(x->shape, axis2);
  if (rowAxis == columnAxis) call.fail("{} and {} are the same axis", axis1, axis2);
  return call.result(diagonalOf(x, offset, rowAxis, columnAxis), "diagonal");
}

}  // namespace weft
