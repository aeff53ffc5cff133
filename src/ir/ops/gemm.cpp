#include "ir/build.h"
#include "ir/gradient.h"
#include "ir/tape.h"

namespace weft::ir {
namespace {

// A matrix that served the whole batch gets the sum over it.
Ref shareOf(const Ref& operand, const Ref& left, const Ref& right, const GemmArgs& args) {
  const bool servesAll = operand->count != int64_t{args.batch} * args.m * args.n;
  if (!servesAll) return gemm(left, right, nullptr, args, operand->shape);
  return reshape(sum(gemm(left, right, nullptr, args, {args.batch, args.m, args.n}), 0),
                 operand->shape);
}

void differentiateGemm(Gradient& g) {
  const auto [batch, m, n, k, scale, transA, transB] = g.node.args.as<GemmArgs>();
  const Ref a = g.x(0);
  const Ref b = g.x(1);
  if (g.node.operandCount() == 3 && g.wants(2)) {
    const Ref rows = g.x(2)->shape.size() > g.dy->shape.size()
                         ? reshape(g.dy, withRank(g.dy->shape, rankOf(g.x(2)->shape)))
                         : g.dy;
    g.add(2, sumTo(rows, g.x(2)->shape));
  }
  if (g.wants(1)) {
    g.add(1, transB ? shareOf(b, g.dy, a, {batch, n, k, m, scale, true, transA})
                    : shareOf(b, a, g.dy, {batch, k, n, m, scale, !transA, false}));
  }
  if (g.wants(0)) {
    g.add(0, transA ? shareOf(a, b, g.dy, {batch, k, m, n, scale, transB, true})
                    : shareOf(a, g.dy, b, {batch, m, k, n, scale, false, !transB}));
  }
}

Saves savesOfGemm(const Node& node) {
  return (node.input(1).trainable ? 1 : 0) | (node.input(0).trainable ? 2 : 0);
}

}  // namespace

const OpRow kGemmRow{
    .label = "dot", .differentiate = differentiateGemm, .saves = savesOfGemm, .accumulates = true};

Ref gemm(const Ref& a, const Ref& b, const Ref& bias, const GemmArgs& args, const Shape& shape) {
  const Ref inputs[] = {asFloat(a), asFloat(b), bias ? asFloat(bias) : nullptr};
  return cast(a->tape->add(Op::Gemm, Type::float32, shape, std::span(inputs, bias ? 3 : 2), args),
              a->type);
}

}  // namespace weft::ir
