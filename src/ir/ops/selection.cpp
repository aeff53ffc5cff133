// Primitives that move elements by index. Input 1 is always the indices.
#include "ir/build.h"
#include "ir/gradient.h"
#include "ir/tape.h"

namespace weft::ir {
namespace {

constexpr Saves kIndices = 1 << 1;

int axisOf(const Gradient& g) { return g.node.args.as<AxisArgs>().axis; }

// The kernels broadcast indices over all the axes before `axis` or none, and likewise after it.
Ref kernelIndices(const Ref& indices, const Shape& shape, int axis) {
  Shape wanted = indices->shape;
  for (const auto& [first, last] : {std::pair(0, axis), {axis + 1, rankOf(shape)}}) {
    if (extentProduct(wanted, first, last) == 1) continue;
    for (int i = first; i < last; ++i) wanted.dim(i) = shape[i];
  }
  return expand(indices, wanted);
}

void differentiateScatter(Gradient& g) {
  const int axis = axisOf(g);
  const Ref indices = expand(g.x(1), g.x(2)->shape);
  if (g.wants(2)) {
    // Scattering each element's own position shows which of the repeated indices won.
    const Ref own = expand(positions(indices, axis), indices->shape);
    const Ref table = full(*g.node.tape, Type::uint32, g.node.shape, 0);
    const Ref won = compare(Fn::Eq, gather(scatter(table, axis, indices, own), axis, indices), own);
    g.add(2, where(Term(cast(won, g.node.type)), gather(g.dy, axis, indices), 0));
  }
  if (g.wants(0)) g.add(0, scatter(g.dy, axis, indices, fullLike(g.x(2), 0)));
}

}  // namespace

const OpRow kGatherRow{.label = "gather",
                       .differentiate =
                           [](Gradient& g) {
                             g.add(0,
                                   scatterAdd(g.dy, axisOf(g), g.x(1), g.x(0)->shape[axisOf(g)]));
                           },
                       .saves = always<kIndices>};

Ref gather(const Ref& a, int axis, const Ref& indices) {
  return a->tape->add(Op::Gather, a->type, withExtent(a->shape, axis, indices->shape[axis]),
                      {a, kernelIndices(indices, a->shape, axis)}, AxisArgs{axis});
}

Ref select(const Ref& a, int axis, const Ref& indices) {
  const Shape alongAxis = withExtent(a->shape.fromAxes({}), axis, toExtent(indices->count));
  return gather(a, axis, reshape(indices, alongAxis));
}

const OpRow kScatterAddRow{
    .label = "scatterAdd",
    .differentiate = [](Gradient& g) { g.add(0, gather(g.dy, axisOf(g), g.x(1))); },
    .saves = always<kIndices>,
    .accumulates = true};

Ref scatterAdd(const Ref& a, int axis, const Ref& indices, int extent) {
  return cast(a->tape->add(Op::ScatterAdd, a->tape->real, withExtent(a->shape, axis, extent),
                           {asFloat(a), kernelIndices(indices, a->shape, axis)}, AxisArgs{axis}),
              a->type);
}

const OpRow kScatterRow{
    .label = "scatter", .differentiate = differentiateScatter, .saves = always<kIndices>};

Ref scatter(const Ref& a, int axis, const Ref& indices, const Ref& source) {
  return a->tape->add(Op::Scatter, a->type, a->shape, {a, indices, source}, AxisArgs{axis});
}

const OpRow kWriteRowsRow{.label = "writeRows"};

// Equal nodes on either side of the write have other values.
Ref writeRows(const Ref& a, const Ref& indices, const Ref& source) {
  a->tape->seal();
  return a->tape->add(Op::WriteRows, a->type, a->shape, {a, indices, source}, AxisArgs{0});
}

const OpRow kTopKRow{.label = "topkIndices"};

Ref topKIndices(const Ref& a, int axis, int k, bool descending) {
  const Ref rows = swapAxes(a, axis, lastAxis(a));
  const Ref best = a->tape->add(Op::TopK, Type::uint32, withExtent(rows->shape, -1, k), {rows},
                                TopKArgs{descending});
  return swapAxes(best, axis, lastAxis(a));
}

const OpRow kTopKLogSoftmaxRow{.label = "topkLogSoftmax"};

Ref topkLogSoftmax(const Ref& logits, int k, const Ref& excluded, const Ref& asked) {
  std::vector<Ref> inputs{asFloat(logits)};
  if (excluded) inputs.push_back(asFloat(excluded));
  if (asked) inputs.push_back(asked);
  const Shape shape = withExtent(logits->shape, -1, k + (asked ? asked->shape.back() : 0));
  return logits->tape->add(Op::TopKLogSoftmax, logits->tape->real, shape, inputs);
}

}  // namespace weft::ir
