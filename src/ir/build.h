// Builders of the primitives. They trust their arguments, which the public operators check, and
// take axes that are not negative. Those that compute do so in `Tape::real` whatever the float
// type.
#pragma once

#include <functional>
#include <span>

#include "core/shapes.h"
#include "ir/tape.h"
#include "ir/term.h"

namespace weft::ir {

// ops/host.cpp

/// A further result of the kernel of `node`, with no gradient. It is written along with the first
/// if it is built before that runs, and otherwise the kernel runs again.
Ref outputOf(const Ref& node, int number, Type type, const Shape& shape);
/// A node that runs `compute` in its turn. It has no gradient. Without inputs, it must always give
/// the same.
Ref host(Tape& tape, Type type, const Shape& shape, std::span<const Ref> inputs,
         std::function<void(Node&)> compute);
/// A node without a gradient, whose elements the host computes.
template <class T, class Compute>
Ref computed(Tape& tape, const Shape& shape, std::span<const Ref> inputs, Compute compute) {
  return host(tape, typeId<T>(), shape, inputs, [compute](Node& node) {
    HostView view(*node.tape->space, node.data, node.bytes(), HostView::kOverwrites);
    compute(std::span(view.data<T>(), node.count), node);
    view.commit();
  });
}
/// On a GPU this waits for it.
inline HostView valueOnHost(const Node& node) {
  return {*node.tape->space, node.data, node.bytes()};
}
/// A node like `a` whose hook gives it its value and passes its gradient on.
Ref passThrough(const Ref& a, std::unique_ptr<Hook> hook);
/// The uint32 positions along `axis` of `like`, with extent 1 on the other axes.
Ref positions(const Ref& like, int axis);

// ops/pointwise.cpp

/// The value is rounded once, to that type.
Ref full(Tape& tape, Type type, const Shape& shape, double value);
Ref fullLike(const Ref& like, double value);
/// `scale * a`, broadcast to `shape`.
Ref scaledTo(const Ref& a, double scale, const Shape& shape);
/// `a * b`, but 0 where either is 0, even if the other is not finite.
Term productOrZero(const Term& a, const Term& b);
/// Exact in any plain type.
Ref compare(Fn fn, const Ref& a, const Ref& b);
inline Ref cast(const Ref& a, Type type) {
  return a->type == type ? a : a->tape->add(Op::Cast, type, a->shape, {a});
}
/// In the type that the graph computes in.
inline Ref asFloat(const Ref& a) { return cast(a, a->tape->real); }

// ops/shape.cpp

Ref reshape(const Ref& a, const Shape& shape);
/// An array of that shape inside `a`, from a flat offset on.
Ref part(const Ref& a, int64_t offset, const Shape& shape);
Ref detach(const Ref& a);
/// As `detach`, but never merged with another, since the program may make each one trainable.
Ref detachAsLeaf(const Ref& a);
Ref expand(const Ref& a, const Shape& shape);
/// The same value in memory of its own.
Ref copy(const Ref& a);
Ref transpose(const Ref& a, const TransposeArgs& order);
Ref swapAxes(const Ref& a, int first, int second);
Ref slice(const Ref& a, int axis, int begin, int extent, int step = 1);
/// `a` in its range of an axis of that extent, and zeros around it.
Ref pad(const Ref& a, const SliceArgs& range, int extent);
Ref paste(const Ref& base, int axis, int begin, const Ref& source);
Ref concat(std::span<const Ref> parts, int axis);

// ops/selection.cpp. The indices have the rank of `a`, and broadcast on the other axes.

Ref gather(const Ref& a, int axis, const Ref& indices);
/// Whole slices, for indices of any shape.
Ref select(const Ref& a, int axis, const Ref& indices);
/// The sums of `a`'s elements at their indices along an axis of that extent.
Ref scatterAdd(const Ref& a, int axis, const Ref& indices, int extent);
Ref scatter(const Ref& a, int axis, const Ref& indices, const Ref& source);
/// `a`, a constant matrix, after `source` has been written over those rows of its own memory.
Ref writeRows(const Ref& a, const Ref& indices, const Ref& source);
/// The best of the last axis after a log-softmax. Output 1 has their positions.
Ref topkLogSoftmax(const Ref& logits, int k, const Ref& excluded, const Ref& asked);
Ref topKIndices(const Ref& a, int axis, int k, bool descending);

// ops/reduce.cpp

Ref reduce(const Ref& a, Fold fold, int axis, double scale = 1);
inline Ref sum(const Ref& a, int axis) { return reduce(a, Fold::Sum, axis); }
Ref mean(const Ref& a, int axis);
/// Sums over the axes along which `shape` broadcasts to `a`.
Ref sumTo(Ref a, const Shape& shape);
Ref scan(const Ref& a, const ScanArgs& args);

// ops/gemm.cpp

/// `bias` may be null.
/// Some rows of the constant `b`, from the form that a product with these arguments packs.
Ref packedRows(const Ref& indices, const Ref& b, const GemmArgs& args);
Ref gemm(const Ref& a, const Ref& b, const Ref& bias, const GemmArgs& args, const Shape& shape);

// ops/rows.cpp: along the last axis

Ref softmax(const Ref& a, bool logarithm);
/// The result has the type that the graph computes in.
Ref crossEntropy(const Ref& logits, const Ref& labels, double smoothing);
/// `gamma` and `beta` have one element per column.
Ref norm(const Ref& x, const Ref& gamma, const Ref& beta, const NormArgs& args);

// ops/attention.cpp

/// As in kernel::Attention. The last three may be null. A mask has four axes, which broadcast to
/// `[sequences, heads, queries, keys]`, but for the last.
struct AttentionInputs {
  Ref q, k, v, starts, keyRows, mask, seed;
};
/// The kernel reads and writes arrays of the `tensorCoreType` as they are.
Ref attention(const AttentionInputs& in, AttentionArgs args, Type tensorCoreType);

// ops/windows.cpp: the result has `rows` by `columns` windows

/// `filters` is `[taps down, taps across, inputs / groups, outputs]`.
Ref convolution(const Ref& x, const Ref& filters, const WindowArgs& args, int rows, int columns);
/// The gradient of the input, of that `shape`, of the convolution whose result has the gradient
/// `dy`.
Ref transposedConvolution(const Ref& dy, const Ref& filters, const WindowArgs& args,
                          const Shape& shape);
Ref maxPool(const Ref& x, const WindowArgs& args, int rows, int columns);

inline int lastAxis(const Ref& a) { return rankOf(a->shape) - 1; }

}  // namespace weft::ir
