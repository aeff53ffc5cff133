// Batch norm and group norm.
#include "graph/operators/images.h"

namespace weft {
namespace {

using ir::Ref;
using ir::Term;

/// The shape of `x` with 1 on every axis but the channels'.
Shape channelShape(const Call& call, const Ref& x, Channels channels) {
  if (x->shape.size() < 2 || x->count == 0)
    call.fail("needs a batch of at least two axes that is not empty");
  return x->shape.fromAxes({channels == Channels::first ? 1 : -1});
}

struct Moments {
  Moments(const Term& x, const Shape& shape)
      : share(shape.elements() / static_cast<double>(x->count)),
        mean(Term(ir::sumTo(x, shape)) * share),
        variance(Term(ir::sumTo(square(x - mean), shape)) * share) {}

  double share;
  Term mean, variance;
};

Expr normalizedByChannel(Call& call, const Term& x, const Expr& gamma, const Expr& beta,
                         const Term& mean, const Term& variance, double eps) {
  const Term scale =
      (gamma ? perChannel(call, "gamma", gamma, mean->shape) : 1) / sqrtOfSum(variance, eps);
  const Term centered = x - mean;
  return call.rounded(
      beta ? multiplyAdd(centered, scale, perChannel(call, "beta", beta, mean->shape))
           : centered * scale,
      "batchNorm");
}

// With the channels first, a group is one row, which the layer norm's kernels take.
Ref normalizedGroups(const Ref& x, int groups, const GroupNormOptions& options) {
  const int samples = x->shape[0];
  const auto normalizedRows = [&](const Ref& channelsFirst) {
    const Shape row{toExtent(x->count / samples / groups)};
    const Ref ones = ir::full(*x->tape, x->type, row, 1);
    const Ref rows = ir::reshape(channelsFirst, {samples, groups, row[0]});
    return ir::reshape(ir::norm(rows, ones, ir::fullLike(ones, 0), {options.eps, true}),
                       channelsFirst->shape);
  };
  if (options.channels == Channels::first) return normalizedRows(x);
  const int channels = x->shape.back();
  const Ref pixels = ir::reshape(x, {samples, toExtent(x->count / samples / channels), channels});
  return ir::reshape(ir::swapAxes(normalizedRows(ir::swapAxes(pixels, 1, 2)), 1, 2), x->shape);
}

}  // namespace

Expr2 channelMoments(Expr x, Channels channels) {
  Call call("channelMoments");
  const Ref input = ir::asFloat(call.floats(x));
  const Moments moments(input, channelShape(call, input, channels));
  const auto vector = [&](const Term& moment) {
    return call.oneOfSeveral(
        ir::cast(ir::reshape(moment, {moment->shape.elements()}), x->value_type()), "moment");
  };
  return {vector(moments.mean), vector(moments.variance)};
}

Expr batchNorm(Expr x, Expr gamma, Expr beta, Expr mean, Expr variance,
               const BatchNormOptions& options) {
  Call call("batchNorm");
  const Ref input = ir::asFloat(call.floats(x));
  const Shape shape = channelShape(call, input, options.channels);
  const Term center = perChannel(call, "the mean", mean, shape);
  return normalizedByChannel(call, input, gamma, beta, center,
                             perChannel(call, "the variance", variance, shape), options.eps);
}

Expr batchNorm(Expr x, Expr gamma, Expr beta, const BatchNormOptions& options) {
  Call call("batchNorm");
  const Ref input = ir::asFloat(call.floats(x));
  const Moments moments(input, channelShape(call, input, options.channels));
  return normalizedByChannel(call, input, gamma, beta, moments.mean, moments.variance, options.eps);
}

Expr groupNorm(Expr x, int groups, Expr gamma, Expr beta, const GroupNormOptions& options) {
  Call call("groupNorm");
  const Ref input = ir::asFloat(call.floats(x));
  const Shape shape = channelShape(call, input, options.channels);
  if (groups < 1 || shape.elements() % groups != 0)
    call.fail("cannot make {} groups of {} channels", groups, shape.elements());
  const Term normalized = normalizedGroups(input, groups, options);
  const Term scale = gamma ? perChannel(call, "gamma", gamma, shape) : 1;
  const Term y = multiplyAdd(normalized, scale, beta ? perChannel(call, "beta", beta, shape) : 0);
  return call.rounded(y, "groupNorm");
}

}  // namespace weft
