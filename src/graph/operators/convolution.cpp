#include <algorithm>

#include "graph/operators/images.h"

namespace weft {
namespace {

using ir::Ref;
using ir::Term;

int windowCount(const Call& call, const ir::SlideArgs& slide, int extent) {
  const int64_t padded = extent + 2 * int64_t{slide.padding};
  const int64_t span = (slide.taps - int64_t{1}) * slide.dilation + 1;
  if (slide.taps < 1 || slide.stride < 1 || slide.dilation < 1 || slide.padding < 0 || extent < 1 ||
      span > padded || padded + slide.stride > INT_MAX) {
    call.fail(
        "a window of {} with stride {}, padding {} and dilation {} does not fit an extent of {}",
        slide.taps, slide.stride, slide.padding, slide.dilation, extent);
  }
  return static_cast<int>((padded - span) / slide.stride + 1);
}

/// A vector with one element per channel, in float32 and in that shape.
Term perChannel(Call& call, const char* role, const Expr& vector, const Shape& shape) {
  const Ref node = call.floats(vector);
  if (node->count != shape.elements() || std::ranges::max(node->shape) != node->count)
    call.fail("{} must have one element for each of {} channels", role, shape.elements());
  return ir::reshape(ir::asFloat(node), shape);
}

Ref convolved(Call& call, const Ref& x, const Ref& weight, const Expr& bias,
              const Conv2dOptions& options) {
  const Shape& own = weight->shape;
  const SlidingImages in(call, ir::asFloat(x), options.channels, {own[2], own[3]}, options.stride,
                         options.padding, options.dilation);
  const int inputs = in.images->shape[3];
  if (options.groups < 1 || weight->count == 0 || own[0] % options.groups != 0)
    call.fail("cannot make {} groups of the weight's {} outputs and {} inputs", options.groups,
              own[0], own[1]);
  if (inputs != int64_t{own[1]} * options.groups) {
    call.fail("the weight needs {} channels, but the input's {} axis has {}",
              int64_t{own[1]} * options.groups,
              options.channels == Channels::first ? "second" : "last", inputs);
  }
  const Term y = ir::convolution(in.images, ir::transpose(weight, {{2, 3, 1, 0}}), in.args, in.rows,
                                 in.columns);
  return in.restored(bias ? y + perChannel(call, "the bias", bias, {own[0]}) : y);
}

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

}  // namespace

SlidingImages::SlidingImages(const Call& call, const Ref& x, Channels layout, Size2 taps,
                             Size2 stride, Size2 padding, Size2 dilation)
    : channels(layout),
      args{{taps.rows, stride.rows, dilation.rows, padding.rows},
           {taps.columns, stride.columns, dilation.columns, padding.columns}} {
  if (x->shape.size() != 4) call.fail("the input must have four axes");
  images = channels == Channels::first ? ir::transpose(x, {{0, 2, 3, 1}}) : x;
  rows = windowCount(call, args.down, images->shape[1]);
  columns = windowCount(call, args.across, images->shape[2]);
}

Ref SlidingImages::restored(const Ref& result) const {
  return channels == Channels::first ? ir::transpose(result, {{0, 3, 1, 2}}) : result;
}

Expr conv2d(Expr x, Expr weight, Expr bias, const Conv2dOptions& options) {
  Call call("conv2d");
  const Ref images = call.floats(x);
  const Ref filters = call.floats(weight);
  if (filters->shape.size() != 4) call.fail("the weight must have four axes");
  return call.rounded(convolved(call, images, filters, bias, options), "conv2d");
}

// A sequence is an image of one row.
Expr conv1d(Expr x, Expr weight, Expr bias, const Conv1dOptions& options) {
  Call call("conv1d");
  const Ref sequences = call.floats(x);
  const Ref filters = call.floats(weight);
  if (sequences->shape.size() != 3 || filters->shape.size() != 3)
    call.fail("the input and the weight must have three axes");
  const int row = options.channels == Channels::first ? 2 : 1;
  const Ref y = convolved(call, ir::reshape(sequences, withNewAxis(sequences->shape, row)),
                          ir::reshape(filters, withNewAxis(filters->shape, 2)), bias,
                          {{1, options.stride},
                           {0, options.padding},
                           {1, options.dilation},
                           options.groups,
                           options.channels});
  return call.rounded(ir::reshape(y, {y->shape[0], y->shape[3 - row], y->shape[3]}), "conv1d");
}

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

}  // namespace weft
