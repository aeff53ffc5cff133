// Softmaxes, losses and norms.
#include "graph/operators/call.h"
#include "weft/operators.h"

namespace weft {
namespace {

using ir::Ref;
using ir::Term;

Ref softmaxAlong(const Ref& x, int axis, bool logarithm = false) {
  const int last = ir::lastAxis(x);
  return ir::swapAxes(ir::softmax(ir::swapAxes(x, axis, last), logarithm), axis, last);
}

Ref labelsFor(Call& call, const Ref& logits, const Expr& indices) {
  Ref labels = call.indices(indices);
  const int64_t rows = extentProduct(logits->shape, 0, ir::lastAxis(logits));
  if (labels->count != rows) call.fail("{} rows need as many labels, not {}", rows, labels->count);
  if (logits->shape.back() == 0) call.fail("there are no classes");
  return labels;
}

// Broadcasting {n, 1} predictions against {n} targets would train on n * n wrong pairs.
std::pair<Term, Term> ofOneShape(Call& call, const Expr& predictions, const Expr& targets) {
  const Ref x = call.floats(predictions);
  const Ref y = call.floats(targets);
  if (call.broadcast(x->shape, y->shape) != x->shape)
    call.fail("the targets must have the predictions' shape, or broadcast to it");
  return {ir::asFloat(x), ir::asFloat(y)};
}

Expr normalized(const char* name, const char* label, const Expr& input, const Expr& gamma,
                const Expr& beta, const ir::NormArgs& args) {
  Call call(name);
  const Ref x = call.floats(input);
  const int columns = x->shape.back();
  const auto perColumn = [&](const char* role, const Expr& expr, float absent) {
    if (!expr) return ir::full(*x->tape, x->tape->real, {columns}, absent);
    Ref row = call.floats(expr);
    if (row->count == columns && row->shape.back() == columns) return row;
    if (row->count != 1) call.fail("{} must be one row of {} or a single element", role, columns);
    return ir::expand(row, withExtent(row->shape, -1, columns));
  };
  const Ref scale = perColumn("gamma", gamma, 1);
  return call.result(ir::norm(x, scale, perColumn("beta", beta, 0), args), label);
}

}  // namespace

Expr softmax(Expr a, int axis) {
  Call call("softmax");
  const Ref x = call.floats(a);
  return call.result(softmaxAlong(x, call.axis(x->shape, axis)), "softmax");
}

Expr softmax(Expr a, Expr zeroOneMask, int axis) {
  Call call("softmax");
  const Ref x = call.floats(a);
  const Ref mask = call.operand(zeroOneMask);
  const Shape shape = call.broadcast(x->shape, mask->shape);
  const int along = call.axis(shape, axis);
  if (shape[along] == 0) return call.result(ir::expand(x, shape), "softmax");
  const Term keeps =
      ir::reshape(ne(Term(ir::asFloat(mask)), 0), withRank(mask->shape, rankOf(shape)));
  // A row with nothing to keep stays finite, and so does no harm to what is made from it.
  const Term dropped = where(Term(ir::reduce(keeps, Fold::Max, along)), -INFINITY, 0);
  return call.rounded(softmaxAlong(where(keeps, ir::asFloat(x), dropped), along), "softmax");
}

Expr logsoftmax(Expr a) { return logsoftmax(std::move(a), -1); }

Expr logsoftmax(Expr a, int axis) {
  Call call("logsoftmax");
  const Ref x = call.floats(a);
  return call.result(softmaxAlong(x, call.axis(x->shape, axis), true), "logsoftmax");
}

// Sorting finds the threshold, and so the support. Computing the threshold again from the support
// gives the result its gradient.
Expr sparsemax(Expr a, int axis) {
  Call call("sparsemax");
  const Ref input = ir::asFloat(call.floats(a));
  const int along = call.axis(input->shape, axis);
  if (input->shape[along] == 0) call.fail("axis {} is empty", axis);
  const Term x = Term(input) - ir::reduce(ir::detach(input), Fold::Max, along);
  const Ref fixed = ir::detach(x);
  const Term sorted =
      ir::gather(fixed, along, ir::topKIndices(fixed, along, x->shape[along], true));
  const Term ranks = Term(ir::asFloat(ir::positions(x, along))) + 1;
  const Term thresholds = (Term(ir::scan(sorted, {along, Fold::Sum, false, false})) - 1) / ranks;
  const Term support = gt(x, ir::reduce(thresholds, Fold::Max, along));
  const Term threshold = (Term(ir::sum(where(support, x, 0), along)) - 1) / ir::sum(support, along);
  // Only a row with a NaN has no support, and its threshold spreads that.
  return call.rounded(where(support, x - threshold, threshold * 0), "sparsemax");
}

Expr cross_entropy(Expr logits, Expr indices, double labelSmoothingAlpha, Type outputType) {
  Call call("cross_entropy");
  const Ref x = call.floats(logits);
  const Ref labels = labelsFor(call, x, indices);
  if (!isFloat(outputType)) call.fail("the output type {} is not a float type", outputType);
  // The default is meant to widen half precision, not to narrow a float64 graph's loss.
  if (outputType == Type::float32 && x->type == Type::float64) outputType = x->type;
  return call.result(ir::cast(ir::crossEntropy(x, labels, labelSmoothingAlpha), outputType),
                     "x-ent");
}

Expr cross_entropy(Expr logits, Expr indices, const CrossEntropyOptions& options) {
  Call call("cross_entropy");
  const Ref x = call.floats(logits);
  const Ref labels = labelsFor(call, x, indices);
  if (!options.ignoredLabel)
    return call.result(ir::crossEntropy(x, labels, options.smoothing), "x-ent");
  // An ignored row is computed with label 0, and then dropped.
  const auto ignored = static_cast<IndexType>(*options.ignoredLabel);
  const Shape column = withExtent(x->shape, -1, 1);
  const auto filled = [&](IndexType value) {
    return ir::computed<IndexType>(*x->tape, column, {},
                                   [value](auto out, ir::Node&) { std::ranges::fill(out, value); });
  };
  const Ref choices[] = {filled(0), ir::reshape(labels, column)};
  const Ref isValid = ir::compare(Fn::Ne, choices[1], filled(ignored));
  const int axis = ir::lastAxis(x);
  const Ref valid = ir::gather(ir::concat(choices, axis), axis, isValid);
  const Term counts = ir::asFloat(isValid);
  return call.result(where(counts, ir::crossEntropy(x, valid, options.smoothing), 0), "x-ent");
}

Expr squaredError(Expr predictions, Expr targets) {
  Call call("squaredError");
  const auto [x, y] = ofOneShape(call, predictions, targets);
  return call.rounded(square(x - y), "squaredError");
}

// Both terms are positive, so nothing cancels for a confident logit.
Expr binaryCrossEntropy(Expr logits, Expr targets) {
  Call call("binaryCrossEntropy");
  const auto [x, t] = ofOneShape(call, logits, targets);
  // An impossible outcome costs nothing while it has no weight.
  const auto weighted = [](const Term& weight, const Term& cost) {
    return weight * where(both(eq(weight, 0), eq(cost, INFINITY)), 0, cost);
  };
  return call.rounded(weighted(t, softplus(-x)) + weighted(1 - t, softplus(x)),
                      "binaryCrossEntropy");
}

// -log(1 - p) is log(1 + e^(label's logit) / the others' sum), which survives a p that rounds to 1.
Expr unlikelihood(Expr logits, Expr indices) {
  Call call("unlikelihood");
  const Ref x = ir::asFloat(call.floats(logits));
  const int last = ir::lastAxis(x);
  const Ref labels = ir::reshape(labelsFor(call, x, indices), withExtent(x->shape, last, 1));
  const Term chosen = ir::gather(x, last, labels);
  const Ref others = ir::scatter(x, last, labels, ir::fullLike(chosen, -INFINITY));
  return call.rounded(logaddexp(chosen - logSumExp(others, last), 0), "unlikelihood");
}

Expr layerNorm(Expr x, Expr gamma, Expr beta, double eps) {
  return normalized("layerNorm", "layer_normalization", x, gamma, beta, {eps, true});
}

Expr rmsNorm(Expr x, Expr gamma, Expr beta, double eps) {
  return normalized("rmsNorm", "rms_normalization", x, gamma, beta, {eps, false});
}

}  // namespace weft
