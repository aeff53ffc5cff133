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

ir::WindowArgs windowArgs(Size2 taps, Size2 stride, Size2 padding, Size2 dilation) {
  return {{taps.rows, stride.rows, dilation.rows, padding.rows},
          {taps.columns, stride.columns, dilation.columns, padding.columns}};
}

Ref withChannelsLast(const Call& call, const Ref& x, Channels channels) {
  if (x->shape.size() != 4) call.fail("the input must have four axes");
  return channels == Channels::first ? ir::transpose(x, {{0, 2, 3, 1}}) : x;
}

Ref withChannelsAt(Channels channels, const Ref& images) {
  return channels == Channels::first ? ir::transpose(images, {{0, 3, 1, 2}}) : images;
}

void requireChannels(const Call& call, const Ref& images, int64_t count, Channels channels) {
  if (images->shape[3] != count) {
    call.fail("the weight needs {} channels, but the input's {} axis has {}", count,
              channels == Channels::first ? "second" : "last", images->shape[3]);
  }
}

/// From PyTorch's order of a weight's axes to the kernels'.
Ref filtersOf(const Ref& weight) { return ir::transpose(weight, {{2, 3, 1, 0}}); }

Ref biased(Call& call, const Ref& images, const Expr& bias) {
  if (!bias) return images;
  return Term(images) + perChannel(call, "the bias", bias, {images->shape[3]});
}

Ref convolved(Call& call, const Ref& x, const Ref& weight, const Expr& bias,
              const Conv2dOptions& options) {
  const Shape& own = weight->shape;
  const SlidingImages in(call, ir::asFloat(x), options.channels, {own[2], own[3]}, options.stride,
                         options.padding, options.dilation);
  if (options.groups < 1 || weight->count == 0 || own[0] % options.groups != 0)
    call.fail("cannot make {} groups of the weight's {} outputs and {} inputs", options.groups,
              own[0], own[1]);
  requireChannels(call, in.images, int64_t{own[1]} * options.groups, options.channels);
  const Ref y = ir::convolution(in.images, filtersOf(weight), in.args, in.rows, in.columns);
  return in.restored(biased(call, y, bias));
}

int transposedExtent(const Call& call, const ir::SlideArgs& slide, int outputPadding, int extent) {
  const int64_t covered =
      (extent - int64_t{1}) * slide.stride + (slide.taps - int64_t{1}) * slide.dilation + 1;
  const int64_t result = covered + outputPadding - 2 * int64_t{slide.padding};
  if (slide.stride < 1 || slide.dilation < 1 || slide.padding < 0 || extent < 1 || result < 1 ||
      covered + outputPadding + slide.stride > INT_MAX) {
    call.fail(
        "a window of {} with stride {}, padding {} and dilation {} cannot turn an extent of "
        "{} into {}",
        slide.taps, slide.stride, slide.padding, slide.dilation, extent, result);
  }
  if (outputPadding < 0 || outputPadding >= std::max(slide.stride, slide.dilation)) {
    call.fail(
        "the output padding is {}, but must be from 0 to {}, below the stride or the dilation",
        outputPadding, std::max(slide.stride, slide.dilation) - 1);
  }
  return static_cast<int>(result);
}

Ref transposeConvolved(Call& call, const Ref& x, const Ref& weight, const Expr& bias,
                       const ConvTranspose2dOptions& options) {
  const Shape& own = weight->shape;
  const Ref images = withChannelsLast(call, ir::asFloat(x), options.channels);
  if (options.groups < 1 || weight->count == 0 || own[0] % options.groups != 0)
    call.fail("cannot make {} groups of the weight's {} inputs and {} outputs", options.groups,
              own[0], own[1]);
  requireChannels(call, images, own[0], options.channels);
  const ir::WindowArgs args =
      windowArgs({own[2], own[3]}, options.stride, options.padding, options.dilation);
  const Shape shape{
      images->shape[0],
      transposedExtent(call, args.down, options.outputPadding.rows, images->shape[1]),
      transposedExtent(call, args.across, options.outputPadding.columns, images->shape[2]),
      toExtent(int64_t{own[1]} * options.groups)};
  const Ref y = ir::transposedConvolution(images, filtersOf(ir::asFloat(weight)), args, shape);
  return withChannelsAt(options.channels, biased(call, y, bias));
}

/// `convolve` is `convolved` or `transposeConvolved`.
template <class Convolve, class Options>
Expr overImages(const char* name, Convolve convolve, const Expr& x, const Expr& weight,
                const Expr& bias, const Options& options) {
  Call call(name);
  const Ref images = call.floats(x);
  const Ref filters = call.floats(weight);
  if (filters->shape.size() != 4) call.fail("the weight must have four axes");
  return call.rounded(convolve(call, images, filters, bias, options), name);
}

// A sequence is an image of one row.
template <class Convolve, class Options>
Expr overSequences(const char* name, Convolve convolve, const Expr& x, const Expr& weight,
                   const Expr& bias, const Options& options) {
  Call call(name);
  const Ref sequences = call.floats(x);
  const Ref filters = call.floats(weight);
  if (sequences->shape.size() != 3 || filters->shape.size() != 3)
    call.fail("the input and the weight must have three axes");
  const int row = options.channels == Channels::first ? 2 : 1;
  const Ref y = convolve(call, ir::reshape(sequences, withNewAxis(sequences->shape, row)),
                         ir::reshape(filters, withNewAxis(filters->shape, 2)), bias, options);
  return call.rounded(ir::reshape(y, {y->shape[0], y->shape[3 - row], y->shape[3]}), name);
}

}  // namespace

Term perChannel(Call& call, const char* role, const Expr& vector, const Shape& shape) {
  const Ref node = call.floats(vector);
  if (node->count != shape.elements() || std::ranges::max(node->shape) != node->count)
    call.fail("{} must have one element for each of {} channels", role, shape.elements());
  return ir::reshape(ir::asFloat(node), shape);
}

SlidingImages::SlidingImages(const Call& call, const Ref& x, Channels layout, Size2 taps,
                             Size2 stride, Size2 padding, Size2 dilation)
    : images(withChannelsLast(call, x, layout)),
      channels(layout),
      args(windowArgs(taps, stride, padding, dilation)),
      rows(windowCount(call, args.down, images->shape[1])),
      columns(windowCount(call, args.across, images->shape[2])) {}

Ref SlidingImages::restored(const Ref& result) const { return withChannelsAt(channels, result); }

Expr conv2d(Expr x, Expr weight, Expr bias, const Conv2dOptions& options) {
  return overImages("conv2d", convolved, x, weight, bias, options);
}

Expr conv1d(Expr x, Expr weight, Expr bias, const Conv1dOptions& options) {
  return overSequences("conv1d", convolved, x, weight, bias,
                       Conv2dOptions{{1, options.stride},
                                     {0, options.padding},
                                     {1, options.dilation},
                                     options.groups,
                                     options.channels});
}

Expr convTranspose2d(Expr x, Expr weight, Expr bias, const ConvTranspose2dOptions& options) {
  return overImages("convTranspose2d", transposeConvolved, x, weight, bias, options);
}

Expr convTranspose1d(Expr x, Expr weight, Expr bias, const ConvTranspose1dOptions& options) {
  return overSequences("convTranspose1d", transposeConvolved, x, weight, bias,
                       ConvTranspose2dOptions{{1, options.stride},
                                              {0, options.padding},
                                              {0, options.outputPadding},
                                              {1, options.dilation},
                                              options.groups,
                                              options.channels});
}

}  // namespace weft
