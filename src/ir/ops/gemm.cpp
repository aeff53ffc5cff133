#include "ir/build.h"
#include "ir/gradient.h"
#include "ir/tape.h"

namespace weft::ir {
namespace {

/// The 16-bit result that `x` widens, if it does and no gradient can pass through it.
Ref unwidened(const Ref& x) {
  if (x->done || x->recorded || !x->widens()) return x;
  Node& source = x->input(0);
  return source.narrows() || source.op == Op::Attention ? &source : x;
}

/// In the type that the graph computes in. The kernel reads 16-bit operands as they are, unless it
/// is the CPU's for constant weights.
Ref wideProduct(const Ref& a, const Ref& b, const Ref& bias, const GemmArgs& args,
                const Shape& shape) {
  Tape& tape = *a->tape;
  const bool readsNarrow =
      tape.real == Type::float32 && !b->memoized && args.encoding == kLosslessWeights;
  const auto operand = [&](const Ref& x) {
    return readsNarrow || isIntgemm(x->type) ? x : asFloat(x);
  };
  const Ref inputs[] = {tape.hasGpuKernels ? unwidened(a) : operand(a), operand(b),
                        bias && !tape.hasGpuKernels ? asFloat(bias) : bias};
  return tape.add(Op::Gemm, tape.real, shape, std::span(inputs, bias ? 3 : 2), args);
}

// A matrix that served the whole batch gets the sum over it.
Ref shareOf(const Ref& operand, const Ref& left, const Ref& right, const GemmArgs& args) {
  const bool servesAll = operand->count != int64_t{args.batch} * args.m * args.n;
  if (!servesAll) return wideProduct(left, right, nullptr, args, operand->shape);
  return reshape(sum(wideProduct(left, right, nullptr, args, {args.batch, args.m, args.n}), 0),
                 operand->shape);
}

// A weight that a recurrence uses at every step gets one short product per step, each of which
// reads and writes its whole gradient. Stacking the steps' rows makes one long product of them.
bool deferProduct(Node& weight, const Ref& left, const Ref& right, const GemmArgs& args) {
  constexpr int kShort = 128;
  constexpr int kLongEnough = 512;
  constexpr int64_t kSmallestWeight = 1024;
  const Tape& tape = *weight.tape;
  if (!tape.buildingBackward || !tape.mergesProducts || args.batch != 1 || !args.transA ||
      args.transB || args.k > kShort || weight.count < kSmallestWeight) {
    return false;
  }
  // A factor that has been overwritten must be found out, as of its own product's time.
  if (std::max(viewedBy(*left).writtenAt(), viewedBy(*right).writtenAt()) > tape.asOf) return false;
  const auto takesThese = [&](const DeferredProduct& stack) {
    return stack.args.m == args.m && stack.args.scale == args.scale &&
           stack.lefts[0]->type == left->type && stack.rights[0]->type == right->type;
  };
  if (weight.deferred && !takesThese(*weight.deferred)) finishDeferredProducts(weight);
  if (!weight.deferred) {
    weight.deferred = std::make_unique<DeferredProduct>();
    weight.deferred->args = args;
    weight.deferred->args.k = 0;
  }
  DeferredProduct& stack = *weight.deferred;
  stack.lefts[stack.count] = reshape(left, {args.k, args.m});
  stack.rights[stack.count++] = reshape(right, {args.k, args.n});
  stack.args.k += args.k;
  if (stack.args.k >= kLongEnough || stack.count == DeferredProduct::kCapacity)
    finishDeferredProducts(weight);
  return true;
}

void differentiateGemm(Gradient& g) {
  const auto [batch, m, n, k, scale, transA, transB, encoding, range] = g.node.args.as<GemmArgs>();
  if (isIntgemm(g.node.input(1).type))
    throwError("there is no gradient through {} weights", g.node.input(1).type);
  const Ref a = g.x(0);
  const Ref b = g.x(1);
  // Where the result was rounded to 16 bits, so is its gradient, and only that need be stored.
  const Ref dy = g.dy->widens() ? Ref(&g.dy->input(0)) : g.dy;
  if (g.node.operandCount() == 3 && g.wants(2)) g.add(2, sumTo(g.dy, g.x(2)->shape));
  if (g.wants(1)) {
    const Ref& left = transB ? dy : a;
    const Ref& right = transB ? a : dy;
    const GemmArgs args = transB ? GemmArgs{batch, n, k, m, scale, true, transA}
                                 : GemmArgs{batch, k, n, m, scale, !transA, false};
    if (!deferProduct(*b, left, right, args)) g.add(1, shareOf(b, left, right, args));
  }
  if (g.wants(0)) {
    g.add(0, transA ? shareOf(a, b, dy, {batch, k, m, n, scale, transB, true})
                    : shareOf(a, dy, b, {batch, m, k, n, scale, false, !transB}));
  }
}

}  // namespace

Saves savesOfProduct(const Node& node) {
  return (node.input(1).trainable ? 1 : 0) | (node.input(0).trainable ? 2 : 0);
}

const OpRow kGemmRow{.label = "dot",
                     .differentiate = differentiateGemm,
                     .saves = savesOfProduct,
                     .accumulates = true};

const OpRow kPackedRowsRow{.label = "packedRows"};

Ref packedRows(const Ref& indices, const Ref& b, const GemmArgs& args) {
  return b->tape->add(Op::PackedRows, b->tape->real, {args.m, args.k}, {indices, b}, args);
}

void finishDeferredProducts(Node& node) {
  const std::unique_ptr<DeferredProduct> stack = std::move(node.deferred);
  if (!stack) return;
  const uint64_t asOf = std::exchange(node.tape->asOf, 0);
  const Ref lefts = concat({stack->lefts, stack->count}, 0);
  const Ref rights = concat({stack->rights, stack->count}, 0);
  addToAdjoint(node, wideProduct(lefts, rights, nullptr, stack->args, node.shape));
  node.tape->asOf = asOf;
}

Ref gemm(const Ref& a, const Ref& b, const Ref& bias, const GemmArgs& args, const Shape& shape) {
  return cast(wideProduct(a, b, bias, args, shape), a->type);
}

}  // namespace weft::ir
