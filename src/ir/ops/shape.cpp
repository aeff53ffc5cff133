// Primitives that only move or rename elements, in any plain type.
#include <algorithm>
#include <numeric>

#include "ir/build.h"
#include "ir/gradient.h"
#include "ir/tape.h"

namespace weft::ir {
namespace {

Ref addLike(Op op, const Ref& a, const Shape& shape, const Args& args = {}) {
  return a->tape->add(op, a->type, shape, {a}, args);
}

void differentiateView(Gradient& g) {
  const Ref base = g.x(0);
  if (base->count == g.node.count) return g.add(0, reshape(g.dy, base->shape));
  const SliceArgs range{0, toExtent(g.node.args.as<ViewArgs>().offset), 1};
  const Ref flat = reshape(g.dy, {toExtent(g.node.count)});
  g.add(0, reshape(pad(flat, range, toExtent(base->count)), base->shape));
}

void differentiateTranspose(Gradient& g) {
  const auto order = g.node.args.as<TransposeArgs>();
  TransposeArgs inverse{};
  for (int i = 0; i < rankOf(g.node.shape); ++i)
    inverse.axes[order.axes[i]] = static_cast<int8_t>(i);
  g.add(0, transpose(g.dy, inverse));
}

Ref rangeOf(const Ref& a, const SliceArgs& range, const Ref& like) {
  return slice(a, range.axis, range.begin, like->shape[range.axis], range.step);
}

void differentiatePaste(Gradient& g) {
  const auto range = g.node.args.as<SliceArgs>();
  if (g.wants(1)) g.add(1, rangeOf(g.dy, range, g.x(1)));
  if (g.wants(0)) g.add(0, paste(g.dy, range.axis, range.begin, fullLike(g.x(1), 0)));
}

void differentiateConcat(Gradient& g) {
  const int axis = g.node.args.as<AxisArgs>().axis;
  int begin = 0;
  for (size_t i = 0; i < g.node.operandCount(); ++i) {
    if (g.wants(i)) g.add(i, rangeOf(g.dy, {axis, begin, 1}, g.x(i)));
    begin += g.x(i)->shape[axis];
  }
}

}  // namespace

const OpRow kViewRow{.label = "reshape", .differentiate = differentiateView};

Ref reshape(const Ref& a, const Shape& shape) { return a->shape == shape ? a : part(a, 0, shape); }

Ref part(const Ref& a, int64_t offset, const Shape& shape) {
  return addLike(Op::View, a, shape, ViewArgs{offset});
}

const OpRow kDetachRow{.label = "stopGradient"};

Ref detach(const Ref& a) { return addLike(Op::Detach, a, a->shape); }

Ref detachAsLeaf(const Ref& a) {
  if (a->tape->inference) return detach(a);
  return addLike(Op::Detach, a, a->shape, DetachArgs{.serial = a->tape->nextSerial});
}

const OpRow kExpandRow{.label = "expand",
                       .differentiate = [](Gradient& g) { g.add(0, sumTo(g.dy, g.x(0)->shape)); }};

Ref expand(const Ref& a, const Shape& shape) {
  return a->shape == shape ? a : addLike(Op::Expand, a, shape);
}

Ref copy(const Ref& a) { return addLike(Op::Expand, a, a->shape); }

const OpRow kTransposeRow{
    .label = "transpose", .differentiate = differentiateTranspose, .accumulates = true};

Ref transpose(const Ref& a, const TransposeArgs& order) {
  Shape shape = a->shape;
  for (int i = 0; i < rankOf(shape); ++i) shape.dim(i) = a->shape[order.axes[i]];
  return addLike(Op::Transpose, a, shape, order);
}

Ref swapAxes(const Ref& a, int first, int second) {
  if (first == second) return a;
  TransposeArgs order{};
  std::iota(order.axes, order.axes + a->shape.size(), 0);
  std::swap(order.axes[first], order.axes[second]);
  return transpose(a, order);
}

const OpRow kSliceRow{.label = "slice", .differentiate = [](Gradient& g) {
                        const auto range = g.node.args.as<SliceArgs>();
                        g.add(0, pad(g.dy, range, g.x(0)->shape[range.axis]));
                      }};

Ref slice(const Ref& a, int axis, int begin, int extent, int step) {
  if (extent == a->shape[axis] && (step == 1 || extent == 1)) return a;
  return addLike(Op::Slice, a, withExtent(a->shape, axis, extent), SliceArgs{axis, begin, step});
}

const OpRow kPadRow{
    .label = "pad",
    .differentiate =
        [](Gradient& g) { g.add(0, rangeOf(g.dy, g.node.args.as<SliceArgs>(), g.x(0))); },
    .accumulates = true};

Ref pad(const Ref& a, const SliceArgs& range, int extent) {
  return addLike(Op::Pad, a, withExtent(a->shape, range.axis, extent), range);
}

void markTiles(Node& gradient) {
  static thread_local std::vector<std::pair<int, Node*>> chain;
  chain.clear();
  const int axis = gradient.args.as<SliceArgs>().axis;
  for (Node* link = &gradient; link; link = link->hasAddend ? &link->input(1) : nullptr) {
    const bool onlyTapeAndNext = link == &gradient || link->refs == 2;
    const auto range = link->args.as<SliceArgs>();
    if (link->op != Op::Pad || !onlyTapeAndNext || range.axis != axis || range.step != 1) return;
    chain.emplace_back(range.begin, link);
  }
  std::ranges::sort(chain);
  int covered = 0;
  for (const auto& [begin, link] : chain) {
    if (begin != covered) return;
    covered += link->input(0).shape[axis];
  }
  for (const auto& [begin, link] : chain) link->isTile = covered == gradient.shape[axis];
}

const OpRow kPasteRow{.label = "overwrite", .differentiate = differentiatePaste};

Ref paste(const Ref& base, int axis, int begin, const Ref& source) {
  return base->tape->add(Op::Paste, base->type, base->shape, {base, source},
                         SliceArgs{axis, begin, 1});
}

const OpRow kConcatRow{.label = "concat", .differentiate = differentiateConcat};

Ref concat(std::span<const Ref> parts, int axis) {
  if (parts.size() == 1) return parts[0];
  int64_t extent = 0;
  for (const Ref& each : parts) extent += each->shape[axis];
  const Shape shape = withExtent(parts[0]->shape, axis, toExtent(extent));
  return parts[0]->tape->add(Op::Concat, parts[0]->type, shape, parts, AxisArgs{axis});
}

}  // namespace weft::ir
