// Primitives with a fused kernel each way. Where the gradient is to be differentiated again, its
// rule spells it in simple primitives instead.
#include "ir/build.h"
#include "ir/gradient.h"
#include "ir/tape.h"

namespace weft::ir {
namespace {

Ref addGradient(const Gradient& g, Op op, const Shape& shape, std::initializer_list<Ref> inputs) {
  return g.node.tape->add(op, Type::float32, shape, inputs, g.node.args);
}

void differentiateSoftmax(Gradient& g) {
  if (!g.mustCompose())
    return g.add(0, addGradient(g, Op::SoftmaxGrad, g.node.shape, {g.dy, g.y()}));
  const Term dy = g.dy;
  const Term y = g.y();
  const bool logarithm = g.node.args.as<SoftmaxArgs>().logarithm;
  g.add(0, logarithm ? dy - exp(y) * sum(dy, lastAxis(y)) : y * (dy - sum(dy * y, lastAxis(y))));
}

void differentiateCrossEntropy(Gradient& g) {
  const Ref logits = g.x(0);
  if (!g.mustCompose()) {
    return g.add(
        0, addGradient(g, Op::CrossEntropyGrad, logits->shape, {logits, g.x(1), g.y(), g.dy}));
  }
  const float smoothing = g.node.args.as<CrossEntropyArgs>().smoothing;
  const int classes = logits->shape.back();
  const Term dy = g.dy;
  const Term atLabels =
      scatterAdd(dy * (1 - smoothing), lastAxis(logits), reshape(g.x(1), dy->shape), classes);
  g.add(0,
        dy * (Term(softmax(logits, false)) - smoothing / static_cast<float>(classes)) - atLabels);
}

void composeNormGradient(Gradient& g) {
  const auto args = g.node.args.as<NormArgs>();
  const int axis = lastAxis(g.x(0));
  const auto centered = [&](const Term& a) { return args.centered ? a - mean(a, axis) : a; };
  const Term x = centered(g.x(0));
  const Term divisor = sqrtOfSum(Term(mean(square(x), axis)), args.eps);
  const Term normalized = x / divisor;
  const Term dy = g.dy;
  const Shape row{g.node.shape.back()};
  if (g.wants(2)) g.add(2, reshape(sumTo(dy, row), g.x(2)->shape));
  if (g.wants(1)) g.add(1, reshape(sumTo(dy * normalized, row), g.x(1)->shape));
  if (g.wants(0)) {
    const Term scaled = dy * reshape(g.x(1), row);
    g.add(0, (centered(scaled) - normalized * mean(scaled * normalized, axis)) / divisor);
  }
}

// The kernel writes the gradients of x, gamma and beta one after the other.
void differentiateNorm(Gradient& g) {
  if (g.mustCompose()) return composeNormGradient(g);
  const int columns = g.node.shape.back();
  const int rows = toExtent(extentProduct(g.node.shape, 0, lastAxis(g.y())));
  const Ref all = addGradient(g, Op::NormGrad, {rows + 2, columns}, {g.x(0), g.x(1), g.dy});
  if (g.wants(2)) g.add(2, part(all, g.node.count + columns, g.x(2)->shape));
  if (g.wants(1)) g.add(1, part(all, g.node.count, g.x(1)->shape));
  if (g.wants(0)) g.add(0, part(all, 0, g.node.shape));
}

}  // namespace

const OpRow kSoftmaxRow{
    .label = "softmax", .differentiate = differentiateSoftmax, .saves = always<kOutput>};
const OpRow kSoftmaxGradRow{.label = "softmax'"};

Ref softmax(const Ref& a, bool logarithm) {
  return cast(
      a->tape->add(Op::Softmax, Type::float32, a->shape, {asFloat(a)}, SoftmaxArgs{logarithm}),
      a->type);
}

// The output is saved for the row statistics that lie behind it.
const OpRow kCrossEntropyRow{.label = "x-ent",
                             .differentiate = differentiateCrossEntropy,
                             .saves = always < kOutput | 0b11 > };
const OpRow kCrossEntropyGradRow{.label = "x-ent'"};

Ref crossEntropy(const Ref& logits, const Ref& labels, float smoothing) {
  return logits->tape->add(Op::CrossEntropy, Type::float32, withExtent(logits->shape, -1, 1),
                           {asFloat(logits), labels}, CrossEntropyArgs{smoothing});
}

const OpRow kNormRow{.label = "norm", .differentiate = differentiateNorm, .saves = always<0b11>};
const OpRow kNormGradRow{.label = "norm'"};

Ref norm(const Ref& x, const Ref& gamma, const Ref& beta, const NormArgs& args) {
  return cast(x->tape->add(Op::Norm, Type::float32, x->shape,
                           {asFloat(x), asFloat(gamma), asFloat(beta)}, args),
              x->type);
}

}  // namespace weft::ir
