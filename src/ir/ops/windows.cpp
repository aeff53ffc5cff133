// Convolution and pooling, over `[images, rows, columns, channels]`.
#include "ir/build.h"
#include "ir/gradient.h"
#include "ir/tape.h"

namespace weft::ir {
namespace {

Ref addOverWindows(Op op, const Shape& shape, std::initializer_list<Ref> inputs, const Args& args) {
  Tape& tape = *(*inputs.begin())->tape;
  return tape.add(op, tape.real, shape, inputs, args);
}

void differentiateConvolution(Gradient& g) {
  if (g.wants(1))
    g.add(1, addOverWindows(Op::FilterGrad, g.x(1)->shape, {g.x(0), g.dy}, g.node.args));
  if (g.wants(0))
    g.add(0, transposedConvolution(g.dy, g.x(1), g.node.args.as<WindowArgs>(), g.x(0)->shape));
}

void differentiateInputGrad(Gradient& g) {
  const auto args = g.node.args.as<WindowArgs>();
  if (g.wants(1)) g.add(1, addOverWindows(Op::FilterGrad, g.x(1)->shape, {g.dy, g.x(0)}, args));
  if (g.wants(0)) g.add(0, convolution(g.dy, g.x(1), args, g.x(0)->shape[1], g.x(0)->shape[2]));
}

void differentiateFilterGrad(Gradient& g) {
  const auto args = g.node.args.as<WindowArgs>();
  if (g.wants(1)) g.add(1, convolution(g.x(0), g.dy, args, g.x(1)->shape[1], g.x(1)->shape[2]));
  if (g.wants(0)) g.add(0, transposedConvolution(g.x(1), g.dy, args, g.x(0)->shape));
}

/// `[images, rows, columns, channels, taps]`: the elements of each window of a pooling, for
/// `windows` of that shape. The nearest element, which is in the window too, stands in for padding.
Ref pooledWindows(Ref x, const WindowArgs& args, const Shape& windows) {
  for (const auto& [axis, slide] : {std::pair{1, args.down}, {2, args.across}}) {
    const auto place = [slide, last = x->shape[axis] - 1](auto out, Node& node) {
      for (int64_t i = 0; i < node.count; ++i)
        out[i] = std::clamp<int64_t>(i / slide.taps * slide.stride + i % slide.taps - slide.padding,
                                     0, last);
    };
    x = select(x, axis, computed<IndexType>(*x->tape, {windows[axis], slide.taps}, {}, place));
  }
  const Shape split{windows[0], windows[1],       args.down.taps,
                    windows[2], args.across.taps, windows[3]};
  return reshape(transpose(reshape(x, split), {{0, 1, 3, 5, 2, 4}}),
                 withExtent(withNewAxis(windows, 4), 4, toExtent(int64_t{split[2]} * split[4])));
}

// The gradient moves dy to each window's first maximum, so its own gradient picks from there.
void differentiateMaxPoolGrad(Gradient& g) {
  if (!g.wants(2)) return;
  const auto args = g.node.args.as<WindowArgs>();
  const Shape& shape = g.x(2)->shape;
  const Ref winners = topKIndices(pooledWindows(detach(g.x(0)), args, shape), 4, 1, true);
  g.add(2, reshape(gather(pooledWindows(g.dy, args, shape), 4, winners), shape));
}

}  // namespace

const OpRow kConvolutionRow{
    .label = "convolution", .differentiate = differentiateConvolution, .saves = savesOfProduct};
const OpRow kInputGradRow{.label = "transposedConvolution",
                          .differentiate = differentiateInputGrad,
                          .saves = savesOfProduct};
const OpRow kFilterGradRow{
    .label = "convolution'", .differentiate = differentiateFilterGrad, .saves = savesOfProduct};

Ref convolution(const Ref& x, const Ref& filters, const WindowArgs& args, int rows, int columns) {
  const Shape shape{x->shape[0], rows, columns, filters->shape[3]};
  const auto isPlainProduct = [](const SlideArgs& slide, int extent, int count) {
    return slide.taps == 1 && slide.stride == 1 && slide.padding == 0 && extent == count;
  };
  if (isPlainProduct(args.down, x->shape[1], rows) &&
      isPlainProduct(args.across, x->shape[2], columns) && filters->shape[2] == x->shape[3]) {
    return gemm(x, filters, nullptr,
                {1, toExtent(extentProduct(shape, 0, 3)), shape[3], x->shape[3], 1}, shape);
  }
  return cast(addOverWindows(Op::Convolution, shape, {asFloat(x), asFloat(filters)}, args),
              x->type);
}

Ref transposedConvolution(const Ref& dy, const Ref& filters, const WindowArgs& args,
                          const Shape& shape) {
  if (args.down.stride > 1 || args.across.stride > 1)
    return addOverWindows(Op::InputGrad, shape, {dy, filters}, args);
  // Without strides it is a convolution whose taps run backwards, from the outputs to the inputs.
  const Shape& own = filters->shape;
  const int groups = shape[3] / own[2];
  const Ref byGroup = reshape(filters, {own[0], own[1], own[2], groups, own[3] / groups});
  const Ref reversed =
      reshape(swapAxes(byGroup, 2, 4), {own[0], own[1], own[3] / groups, shape[3]});
  const auto backwards = [](const SlideArgs& slide) {
    return SlideArgs{slide.taps, 1, -slide.dilation, -slide.padding};
  };
  return convolution(dy, reversed, {backwards(args.down), backwards(args.across)}, shape[1],
                     shape[2]);
}

const OpRow kMaxPoolRow{.label = "maxPool",
                        .differentiate =
                            [](Gradient& g) {
                              g.add(0, addOverWindows(Op::MaxPoolGrad, g.x(0)->shape,
                                                      {g.x(0), g.y(), g.dy}, g.node.args));
                            },
                        .saves = always < kOutput | 1 > };
const OpRow kMaxPoolGradRow{
    .label = "maxPool'", .differentiate = differentiateMaxPoolGrad, .saves = always<1>};

Ref maxPool(const Ref& x, const WindowArgs& args, int rows, int columns) {
  return cast(
      addOverWindows(Op::MaxPool, {x->shape[0], rows, columns, x->shape[3]}, {asFloat(x)}, args),
      x->type);
}

}  // namespace weft::ir
