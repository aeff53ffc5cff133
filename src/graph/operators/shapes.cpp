#include <algorithm>
#include <numeric>

#include "graph/operators/call.h"
#include "weft/operators.h"

namespace weft {
namespace {

using ir::Ref;

/// `newShape` gets the operand's shape.
template <class NewShape>
Expr reshaped(const char* name, const Expr& a, const NewShape& newShape) {
  Call call(name);
  const Ref x = call.operand(a);
  const Shape shape = newShape(x->shape);
  if (std::ranges::min(shape) < 0 || shape.elements<int64_t>() != x->count) {
    call.fail("the elements do not make shape {}", bracketed(shape));
  }
  return call.result(ir::reshape(x, shape), "reshape");
}

Ref padded(const Ref& x, int axis, int before, int after, double value) {
  std::vector<Ref> parts{x};
  const auto filler = [&](int extent) {
    return ir::full(*x->tape, x->type, withExtent(x->shape, axis, extent), value);
  };
  if (before > 0) parts.insert(parts.begin(), filler(before));
  if (after > 0) parts.push_back(filler(after));
  return ir::concat(parts, axis);
}

// The copies are a new axis before or after `ax`, which the reshape merges with it.
Expr repeated(const char* name, const Expr& a, size_t repeats, int ax, bool interleaves) {
  Call call(name);
  const Ref x = call.operand(a);
  const int axis = call.axis(x->shape, ax);
  if ((repeats == 0 && !interleaves) || repeats > INT_MAX)
    call.fail("cannot make {} copies", repeats);
  if (repeats == 1) return call.result(x);
  const int copies = static_cast<int>(repeats);
  const Shape result = withExtent(x->shape, axis, toExtent(int64_t{copies} * x->shape[axis]));
  const int newAxis = interleaves ? 2 : 1;
  const Shape single = withNewAxis({toExtent(extentProduct(x->shape, 0, axis)), x->shape[axis],
                                    toExtent(extentProduct(x->shape, axis + 1, rankOf(x->shape)))},
                                   newAxis);
  const Ref spread = ir::expand(ir::reshape(x, single), withExtent(single, newAxis, copies));
  return call.result(ir::reshape(spread, result), name);
}

}  // namespace

Expr reshape(Expr a, Shape shape) {
  return reshaped("reshape", a, [&](const Shape&) { return shape; });
}

Expr flatten(Expr a) {
  return reshaped("flatten", a, [](const Shape& shape) { return Shape{shape.elements()}; });
}

Expr flatten_2d(Expr a) {
  return reshaped("flatten_2d", a, [](const Shape& shape) {
    return Shape{toExtent(extentProduct(shape, 0, rankOf(shape) - 1)), shape.back()};
  });
}

Expr atleast_nd(Expr a, size_t rank) {
  return reshaped("atleast_nd", a, [&](const Shape& shape) {
    return withRank(shape, static_cast<int>(std::min<size_t>(rank, INT_MAX)));
  });
}

Expr atleast_1d(Expr a) { return atleast_nd(std::move(a), 1); }
Expr atleast_2d(Expr a) { return atleast_nd(std::move(a), 2); }
Expr atleast_3d(Expr a) { return atleast_nd(std::move(a), 3); }
Expr atleast_4d(Expr a) { return atleast_nd(std::move(a), 4); }

Expr transpose(Expr a) {
  Call call("transpose");
  const Ref x = call.operand(a);
  return call.result(ir::swapAxes(x, std::max(ir::lastAxis(x) - 1, 0), ir::lastAxis(x)),
                     "transpose");
}

Expr transpose(Expr a, const std::vector<int>& axes) {
  Call call("transpose");
  const Ref x = call.operand(a);
  if (axes.size() != x->shape.size()) call.fail("{} axes were listed", axes.size());
  ir::TransposeArgs order{};
  for (size_t i = 0; i < axes.size(); ++i) {
    order.axes[i] = static_cast<int8_t>(call.axis(x->shape, axes[i]));
    if (std::count(order.axes, order.axes + i, order.axes[i]) > 0)
      call.fail("axis {} is listed twice", axes[i]);
  }
  return call.result(ir::transpose(x, order), "transpose");
}

Expr swapAxes(Expr a, int axis1, int axis2) {
  Call call("swapAxes");
  const Ref x = call.operand(a);
  return call.result(ir::swapAxes(x, call.axis(x->shape, axis1), call.axis(x->shape, axis2)),
                     "transpose");
}

Expr concatenate(const std::vector<Expr>& parts, int ax) {
  Call call("concatenate");
  if (parts.empty()) call.fail("the list is empty");
  std::vector<Ref> nodes;
  nodes.reserve(parts.size());
  for (const Expr& part : parts) nodes.push_back(call.matching(part));
  const Shape& first = nodes[0]->shape;
  const int axis = call.axis(first, ax);
  for (const Ref& node : nodes) {
    if (node->shape.size() != first.size() || withExtent(node->shape, axis, first[axis]) != first) {
      call.fail("{} and {} differ on another axis than {}", bracketed(first),
                bracketed(node->shape), ax);
    }
  }
  return call.result(ir::concat(nodes, axis), "concat");
}

Expr stack(const std::vector<Expr>& parts, int ax) {
  Call call("stack");
  if (parts.empty()) call.fail("the list is empty");
  const Shape shape = call.matching(parts[0])->shape;
  if (shape.size() == Shape::kMaxRank) call.fail("there is no room for another axis");
  const int axis = call.axis(withNewAxis(shape, 0), ax);
  std::vector<Ref> nodes;
  for (const Expr& part : parts) {
    const Ref node = nodes.empty() ? &coreOf(part) : call.matching(part);
    if (node->shape != shape)
      call.fail("{} and {} differ", bracketed(shape), bracketed(node->shape));
    nodes.push_back(ir::reshape(node, withNewAxis(shape, axis)));
  }
  return call.result(ir::concat(nodes, axis), "stack");
}

std::vector<Expr> split(Expr a, int ax, const std::vector<int>& extents) {
  Call call("split");
  const Ref x = call.operand(a);
  const int axis = call.axis(x->shape, ax);
  const int64_t total = std::accumulate(extents.begin(), extents.end(), int64_t{0});
  if (extents.empty() || std::ranges::min(extents) < 0 || total != x->shape[axis])
    call.fail("the extents must not be negative, and must add up to {}, not {}", x->shape[axis],
              total);
  std::vector<Expr> parts;
  int begin = 0;
  for (const int extent : extents) {
    parts.push_back(call.oneOfSeveral(ir::slice(x, axis, begin, extent), "slice"));
    begin += extent;
  }
  return parts;
}

std::vector<Expr> split(Expr a, int ax, std::initializer_list<int> extents) {
  return split(std::move(a), ax, std::vector(extents));
}

std::vector<Expr> split(Expr a, int ax, int parts) {
  Call call("split");
  const Shape& shape = call.operand(a)->shape;
  const int extent = shape[call.axis(shape, ax)];
  if (parts < 1 || parts > extent || extent % parts != 0)
    call.fail("{} positions do not make {} equal parts", extent, parts);
  std::vector<Expr> equal = split(a, ax, std::vector(parts, extent / parts));
  call.result(&coreOf(equal[0]));
  return equal;
}

Expr pad(Expr a, int ax, int before, int after, double value) {
  Call call("pad");
  const Ref x = call.operand(a);
  const int axis = call.axis(x->shape, ax);
  if (before < 0 || after < 0) call.fail("cannot add {} and {} positions", before, after);
  return call.result(padded(x, axis, before, after, value), "pad");
}

Expr repeat(Expr a, size_t repeats, int ax) { return repeated("repeat", a, repeats, ax, false); }

Expr repeat_interleave(Expr a, size_t repeats, int axis) {
  return repeated("repeat_interleave", a, repeats, axis, true);
}

Expr broadcast_to(Expr a, const Shape& shape) {
  Call call("broadcast_to");
  const Ref x = call.operand(a);
  if (std::ranges::min(shape) < 0 || tryBroadcast(x->shape, shape) != shape)
    call.fail("the operand does not broadcast to {}", bracketed(shape));
  return call.result(ir::expand(x, shape), "broadcast_to");
}

Expr flip(Expr a, int axis) {
  Call call("flip");
  const Ref x = call.operand(a);
  const int along = call.axis(x->shape, axis);
  const int extent = x->shape[along];
  return call.result(extent < 2 ? x : ir::slice(x, along, extent - 1, extent, -1), "flip");
}

Expr roll(Expr a, int offset, int axis) {
  Call call("roll");
  const Ref x = call.operand(a);
  const int along = call.axis(x->shape, axis);
  const int extent = x->shape[along];
  if (extent == 0 || offset % extent == 0) return call.result(x);
  const int wrapped = offset % extent + (offset < 0 ? extent : 0);
  const Ref parts[] = {ir::slice(x, along, extent - wrapped, wrapped),
                       ir::slice(x, along, 0, extent - wrapped)};
  return call.result(ir::concat(parts, along), "roll");
}

Expr shift(Expr a, Shape offsets, double padValue) {
  Call call("shift");
  Ref x = call.operand(a);
  if (offsets.size() > x->shape.size()) call.fail("there are {} offsets", offsets.size());
  for (int axis = 0; axis < rankOf(offsets); ++axis) {
    const int extent = x->shape[axis];
    const int offset = std::clamp(offsets[axis], -extent, extent);
    if (offset == 0) continue;
    const Ref kept = ir::slice(x, axis, std::max(-offset, 0), extent - std::abs(offset));
    x = padded(kept, axis, std::max(offset, 0), std::max(-offset, 0), padValue);
  }
  return call.result(x, "shift");
}

Expr constant_like(Expr a, const Ptr<inits::NodeInitializer>& init) {
  const ir::Node& like = usableCore("constant_like", a);
  return graphOf(*like.tape).constant(like.shape, init, like.type);
}

}  // namespace weft
