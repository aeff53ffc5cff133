// Convolution and pooling, over `[images, rows, columns, channels]`.
#include <numeric>

#include "ir/build.h"
#include "ir/gradient.h"
#include "ir/tape.h"

namespace weft::ir {
namespace {

Ref addOverWindows(Op op, const Shape& shape, std::initializer_list<Ref> inputs, const Args& args) {
  Tape& tape = *(*inputs.begin())->tape;
  return tape.add(op, tape.real, shape, inputs, args);
}

/// The taps that reach the positions `phase`, `phase + stride`, ... of an axis, and how they slide
/// over the windows. There may be none.
struct Phase {
  Phase(const SlideArgs& forward, int phase)
      : step(forward.stride / std::gcd(forward.stride, forward.dilation)) {
    const auto reach = [&] {
      return int64_t{phase} + forward.padding - int64_t{first} * forward.dilation;
    };
    while (first < forward.taps && reach() % forward.stride != 0) ++first;
    slide = {(forward.taps - first + step - 1) / step, 1, -forward.dilation * step / forward.stride,
             static_cast<int>(-reach() / forward.stride)};
  }
  Ref tapsOf(const Ref& filters, int axis) const {
    return slice(filters, axis, first, slide.taps, step);
  }

  int first = 0;
  int step;
  SlideArgs slide{};
};

void differentiateConvolution(Gradient& g) {
  if (g.wants(1))
    g.add(1, addOverWindows(Op::FilterGrad, g.x(1)->shape, {g.x(0), g.dy}, g.node.args));
  if (g.wants(0))
    g.add(0, transposedConvolution(g.dy, g.x(1), g.node.args.as<WindowArgs>(), g.x(0)->shape));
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

// The gradient is a convolution of `dy` for each phase of the strides, and so multiplies no zeros.
Ref transposedConvolution(const Ref& dy, const Ref& filters, const WindowArgs& args,
                          const Shape& input) {
  const Shape& own = filters->shape;
  const int groups = input[3] / own[2];
  const Ref byGroup = reshape(filters, {own[0], own[1], own[2], groups, own[3] / groups});
  const Ref reversed =
      reshape(swapAxes(byGroup, 2, 4), {own[0], own[1], own[3] / groups, input[3]});

  const int rowPhases = std::min(args.down.stride, input[1]);
  const int columnPhases = std::min(args.across.stride, input[2]);
  const int rows = (input[1] - 1) / rowPhases + 1;
  const int columns = (input[2] - 1) / columnPhases + 1;
  const Shape ofPhase{input[0], rows, 1, columns, 1, input[3]};
  std::vector<Ref> lines;
  for (int i = 0; i < rowPhases; ++i) {
    const Phase down(args.down, i);
    std::vector<Ref> parts;
    for (int j = 0; j < columnPhases; ++j) {
      const Phase across(args.across, j);
      if (down.slide.taps == 0 || across.slide.taps == 0) {
        parts.push_back(full(*dy->tape, dy->type, ofPhase, 0));
        continue;
      }
      const Ref taps = across.tapsOf(down.tapsOf(reversed, 0), 1);
      parts.push_back(
          reshape(convolution(dy, taps, {down.slide, across.slide}, rows, columns), ofPhase));
    }
    lines.push_back(concat(parts, 4));
  }
  const Ref whole =
      reshape(concat(lines, 2), {input[0], rows * rowPhases, columns * columnPhases, input[3]});
  return slice(slice(whole, 1, 0, input[1]), 2, 0, input[2]);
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
