// Reductions, ranking and scans.
#include <bitset>

#include "graph/operators/call.h"
#include "weft/operators.h"

namespace weft {

using ir::Ref;
using ir::Term;

namespace {

int reducedAxis(const Call& call, const Shape& shape, int ax) {
  const int axis = call.axis(shape, ax);
  if (shape[axis] == 0) call.fail("axis {} is empty", ax);
  return axis;
}

Expr folded(const char* name, Fold fold, const Expr& a, int ax) {
  Call call(name);
  const Ref x = call.floats(a);
  return call.result(ir::reduce(x, fold, reducedAxis(call, x->shape, ax)), name);
}

Expr summed(const char* name, const Expr& a, const Shape::Axes* axes, bool averages) {
  Call call(name);
  const Ref x = call.floats(a);
  Shape kept = axes ? x->shape : Shape{1};
  std::bitset<Shape::kMaxRank> seen;
  for (const int ax : axes ? *axes : Shape::Axes{}) {
    const int axis = reducedAxis(call, x->shape, ax);
    if (seen.test(axis)) call.fail("axis {} is listed twice", ax);
    seen.set(axis);
    kept.dim(axis) = 1;
  }
  if (!axes && x->count == 0) call.fail("there are no elements");
  if (kept == x->shape) return call.result(x);
  const Term total = ir::sumTo(ir::asFloat(x), kept);
  const int64_t terms = x->count / std::max<int64_t>(total->count, 1);
  return call.rounded(averages ? total / static_cast<double>(terms) : total, name);
}

// Measured from the first element, a constant row has a variance of exactly 0.
Term variance(Call& call, const Expr& a, int ax) {
  const Term x = ir::asFloat(call.floats(a));
  const int axis = reducedAxis(call, x->shape, ax);
  const Term shifted = x - ir::slice(ir::detach(x), axis, 0, 1);
  return ir::mean(square(shifted - ir::mean(shifted, axis)), axis);
}

Term scalarProduct(Call& call, const Expr& a, const Expr& b, int ax) {
  const Term x = ir::asFloat(call.floats(a));
  const Term y = ir::asFloat(call.floats(b));
  const int axis = reducedAxis(call, call.broadcast(x->shape, y->shape), ax);
  return ir::sum(x * y, axis);
}

struct Ranking {
  Ranking(Call& call, const Expr& a, std::optional<int> k, int ax, bool descending)
      : input(call.operand(a)), axis(call.axis(input->shape, ax)) {
    const int extent = input->shape[axis];
    const int count = k.value_or(extent);
    if (count < 1 || count > extent)
      call.fail("k is {}, but must lie between 1 and {}", count, extent);
    indices = ir::topKIndices(input, axis, count, descending);
  }

  Expr values(Call& call) const {
    const Ref best = ir::gather(input, axis, indices);
    if (!best->exposed) best->role = ir::RootRole::UnlessIndicesUsed;
    return call.result(best, "topk");
  }

  Ref input;
  int axis;
  Ref indices;
};

Expr2 ranked(const char* name, const Expr& a, std::optional<int> k, int axis, bool descending) {
  Call call(name);
  const Ranking ranking(call, a, k, axis, descending);
  return {ranking.values(call), call.result(ranking.indices, "tupleView")};
}

Expr scanned(const char* name, Fold fold, const Expr& a, int axis, bool reverse, bool exclusive) {
  Call call(name);
  const Ref x = call.floats(a);
  return call.result(ir::scan(x, {call.axis(x->shape, axis), fold, reverse, exclusive}), name);
}

}  // namespace

Term logSumExp(const Term& a, int axis) {
  if (a->shape[axis] == 1) return a;
  const Term highest = ir::reduce(ir::detach(a), Fold::Max, axis);
  const Term shift = where(lt(abs(highest), INFINITY), highest, 0);
  const Term total = ir::sum(exp(a - shift), axis);
  // Where all terms are impossible, the gradient must not be divided by their sum of 0.
  const Term isImpossible = eq(total, 0);
  return where(isImpossible, -INFINITY, log(where(isImpossible, 1, total)) + shift);
}

Term sqrtFlatAtZero(const Term& a) {
  const Term isZero = eq(a, 0);
  return where(isZero, 0, sqrt(where(isZero, 1, a)));
}

Expr sum(Expr a, int ax) { return folded("sum", Fold::Sum, a, ax); }
Expr max(Expr a, int ax) { return folded("max", Fold::Max, a, ax); }
Expr min(Expr a, int ax) { return folded("min", Fold::Min, a, ax); }
Expr prod(Expr a, int ax) { return folded("prod", Fold::Product, a, ax); }

Expr mean(Expr a, int ax) {
  Call call("mean");
  const Ref x = call.floats(a);
  return call.result(ir::mean(x, reducedAxis(call, x->shape, ax)), "mean");
}

Expr sum(Expr a, const Shape::Axes& axes) { return summed("sum", a, &axes, false); }
Expr mean(Expr a, const Shape::Axes& axes) { return summed("mean", a, &axes, true); }
Expr sumAll(Expr a) { return summed("sumAll", a, nullptr, false); }
Expr meanAll(Expr a) { return summed("meanAll", a, nullptr, true); }

Expr var(Expr a, int ax) {
  Call call("var");
  return call.rounded(variance(call, a, ax), "var");
}

Expr std(Expr a, int ax) {
  Call call("std");
  return call.rounded(sqrtFlatAtZero(variance(call, a, ax)), "std");
}

Expr logsumexp(Expr a, int ax) {
  Call call("logsumexp");
  const Ref x = call.floats(a);
  const int axis = reducedAxis(call, x->shape, ax);
  return x->shape[axis] == 1 ? call.result(x)
                             : call.rounded(logSumExp(ir::asFloat(x), axis), "logSumExp");
}

Expr scalar_product(Expr a, Expr b, int ax) {
  Call call("scalar_product");
  return call.rounded(scalarProduct(call, a, b, ax), "scalar-product");
}

Expr weighted_average(Expr in, Expr weights, int ax) {
  Call call("weighted_average");
  const Term total = scalarProduct(call, in, weights, ax);
  const Ref w = ir::asFloat(&coreOf(weights));
  const Term divisor = ir::sum(w, reducedAxis(call, w->shape, ax));
  call.broadcast(total->shape, divisor->shape);
  return call.rounded(total / divisor, "weighted_average");
}

Expr2 topk(Expr a, int k, int axis, bool descending) {
  return ranked("topk", a, k, axis, descending);
}
Expr2 argmax(Expr a, int axis) { return ranked("argmax", a, 1, axis, true); }

// A NaN sorts as the largest value, so if there is one it is the first in the other order.
Expr2 argmin(Expr a, int axis) {
  Call call("argmin");
  Ranking ranking(call, a, 1, axis, false);
  if (isFloat(ranking.input->type)) {
    const Ref ends[] = {ranking.indices, ir::topKIndices(ranking.input, ranking.axis, 1, true)};
    const Ref largest = ir::gather(ir::detach(ranking.input), ranking.axis, ends[1]);
    const Ref hasNaN = ir::cast(ir::compare(Fn::Ne, largest, largest), Type::uint32);
    ranking.indices = ir::gather(ir::concat(ends, ranking.axis), ranking.axis, hasNaN);
  }
  return {ranking.values(call), call.result(ranking.indices, "tupleView")};
}

Expr2 sort(Expr a, int axis, bool descending) {
  return ranked("sort", a, std::nullopt, axis, descending);
}

Expr2 topkLogSoftmax(Expr logits, int k, Expr excluded, Expr asked) {
  Call call("topkLogSoftmax");
  const Ref x = call.floats(logits);
  const Ref row = excluded ? call.floats(excluded) : nullptr;
  const int columns = x->shape.back();
  if (k < 1 || k > columns) call.fail("k is {}, but must lie between 1 and {}", k, columns);
  if (row && (row->count != columns || row->shape.back() != columns))
    call.fail("`excluded` must be one row of {}", columns);
  const Ref list = asked ? call.indices(asked) : nullptr;
  if (list && withExtent(list->shape, -1, columns) != x->shape)
    call.fail("`asked` must have a row for each row of the logits");
  const Ref best = ir::topkLogSoftmax(x, k, row, list);
  const Ref positions = ir::outputOf(best, 1, Type::uint32, best->shape);
  const Expr values = call.rounded(best, "topkLogSoftmax");
  return {values, call.result(positions, "tupleView")};
}

Expr topkValues(Expr a, int k, int axis, bool descending) {
  Call call("topkValues");
  return Ranking(call, a, k, axis, descending).values(call);
}

Expr topkIndices(Expr a, int k, int axis, bool descending) {
  Call call("topkIndices");
  return call.result(Ranking(call, a, k, axis, descending).indices, "tupleView");
}

Expr cumsum(Expr a, int axis, bool reverse, bool exclusive) {
  return scanned("cumsum", Fold::Sum, a, axis, reverse, exclusive);
}

Expr cumprod(Expr a, int axis, bool reverse, bool exclusive) {
  return scanned("cumprod", Fold::Product, a, axis, reverse, exclusive);
}

Expr logcumsumexp(Expr a, int axis, bool reverse, bool exclusive, bool /*fast*/) {
  return scanned("logcumsumexp", Fold::LogSumExp, a, axis, reverse, exclusive);
}

}  // namespace weft
