// Primitives with a fused kernel each way. Where the gradient is to be differentiated again, its
// rule spells it in simple primitives instead.
#include "ir/build.h"
#include "ir/gradient.h"
#include "ir/tape.h"

#include <cmath>

namespace weft::ir {
namespace {

/// The gradient of the first input.
Ref addGradient(const Gradient& g, Op op, std::initializer_list<Ref> inputs) {
  const Node& x = g.node.input(0);
  return g.node.tape->add(op, x.type, x.shape, inputs, g.node.args);
}

void differentiateSoftmax(Gradient& g) {
  if (!g.mustCompose()) return g.add(0, addGradient(g, Op::SoftmaxGrad, {g.dy, g.y()}));
  const Term dy = g.dy;
  const Term y = g.y();
  const bool logarithm = g.node.args.as<SoftmaxArgs>().logarithm;
  g.add(0, logarithm ? dy - productOrZero(exp(y), sum(dy, lastAxis(y)))
                     : productOrZero(y, dy - sum(productOrZero(dy, y), lastAxis(y))));
}

Ref statisticsOf(const Ref& loss) {
  return outputOf(loss, 1, loss->type, withExtent(loss->shape, -1, 2));
}

void differentiateCrossEntropy(Gradient& g) {
  const Ref logits = g.x(0);
  if (!g.mustCompose()) {
    return g.add(0,
                 addGradient(g, Op::CrossEntropyGrad, {logits, g.x(1), statisticsOf(g.y()), g.dy}));
  }
  const double smoothing = g.node.args.as<CrossEntropyArgs>().smoothing;
  const int classes = logits->shape.back();
  const Term dy = g.dy;
  const Term atLabels =
      scatterAdd(dy * (1 - smoothing), lastAxis(logits), reshape(g.x(1), dy->shape), classes);
  g.add(0,
        productOrZero(dy, Term(softmax(asFloat(logits), false)) - smoothing / classes) - atLabels);
}

Term composeNormGradient(const Gradient& g, const Term& normalized) {
  const auto args = g.node.args.as<NormArgs>();
  const int axis = lastAxis(g.x(0));
  const auto centered = [&](const Term& a) { return args.centered ? a - mean(a, axis) : a; };
  const Term divisor = sqrtOfSum(Term(mean(square(centered(g.x(0))), axis)), args.eps);
  const Term scaled = Term(g.dy) * reshape(g.x(1), {g.node.shape.back()});
  return (centered(scaled) - normalized * mean(scaled * normalized, axis)) / divisor;
}

// The input is normalized again, as dividing the output by gamma would fail where that is 0.
void differentiateNorm(Gradient& g) {
  const Shape row{g.node.shape.back()};
  Ref normalized;
  if (g.wants(1) || (g.wants(0) && g.mustCompose())) {
    const Ref one = full(*g.node.tape, g.node.type, row, 1);
    normalized = norm(g.x(0), one, fullLike(one, 0), g.node.args.as<NormArgs>());
  }
  if (g.wants(2)) g.add(2, sumTo(g.dy, g.x(2)->shape));
  if (g.wants(1)) g.add(1, sumTo(Term(g.dy) * normalized, g.x(1)->shape));
  if (!g.wants(0)) return;
  g.add(0, g.mustCompose() ? composeNormGradient(g, normalized).node
                           : addGradient(g, Op::NormGrad, {g.x(0), g.x(1), g.dy}));
}

}  // namespace

const OpRow kSoftmaxRow{
    .label = "softmax", .differentiate = differentiateSoftmax, .saves = always<kOutput>};
const OpRow kSoftmaxGradRow{.label = "softmax'"};

Ref softmax(const Ref& a, bool logarithm) {
  return cast(
      a->tape->add(Op::Softmax, a->tape->real, a->shape, {asFloat(a)}, SoftmaxArgs{logarithm}),
      a->type);
}

const OpRow kCrossEntropyRow{.label = "x-ent",
                             .differentiate = differentiateCrossEntropy,
                             .saves = always < kFurtherOutputs | 0b11 > };
const OpRow kCrossEntropyGradRow{.label = "x-ent'"};

Ref crossEntropy(const Ref& logits, const Ref& labels, double smoothing) {
  Ref loss =
      logits->tape->add(Op::CrossEntropy, logits->tape->real, withExtent(logits->shape, -1, 1),
                        {logits->tape->hasGpuKernels ? logits : asFloat(logits), labels},
                        CrossEntropyArgs{smoothing});
  if (loss->trainable && loss->recorded) statisticsOf(loss);
  return loss;
}

const OpRow kNormRow{.label = "norm", .differentiate = differentiateNorm, .saves = always<0b11>};
const OpRow kNormGradRow{.label = "norm'"};

Ref norm(const Ref& x, const Ref& gamma, const Ref& beta, const NormArgs& args) {
  return cast(x->tape->add(Op::Norm, x->tape->real, x->shape,
                           {asFloat(x), asFloat(gamma), asFloat(beta)}, args),
              x->type);
}

}  // namespace weft::ir
