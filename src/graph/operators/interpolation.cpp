// Interpolation resizes one axis after the other. Each new position is a weighted sum of a few old
// ones, its taps.
#include <algorithm>
#include <cmath>

#include "graph/operators/call.h"
#include "weft/convolution.h"

namespace weft {
namespace {

using ir::Ref;
using ir::Term;

/// Keys's cubic convolution kernel, with PyTorch's coefficient.
double cubicWeight(double distance) {
  constexpr double kA = -0.75;
  if (distance <= 1) return ((kA + 2) * distance - (kA + 3)) * distance * distance + 1;
  return kA * (((distance - 5) * distance + 8) * distance - 4);
}

bool copiesPixels(Interpolation mode) {
  return mode == Interpolation::nearest || mode == Interpolation::nearestExact;
}

/// How one axis goes from the extent `from` to the extent `to`.
struct Resampling {
  int taps() const { return copiesPixels(mode) ? 1 : mode == Interpolation::linear ? 2 : 4; }

  /// Where new position `i` lies on the old axis.
  double source(int i) const {
    // In float32, so that a position on the border of two pixels takes the same one as in PyTorch.
    if (copiesPixels(mode)) {
      const float offset = mode == Interpolation::nearestExact ? 0.5f : 0;
      return (static_cast<float>(i) + offset) * static_cast<float>(step);
    }
    if (alignsCorners) return to > 1 ? i * (from - 1.0) / (to - 1) : 0;
    const double centre = (i + 0.5) * step - 0.5;
    return mode == Interpolation::linear ? std::max(centre, 0.0) : centre;
  }
  /// May lie outside the old axis, whose first and last pixels then repeat.
  double position(int i, int tap) const {
    return std::floor(source(i)) + tap - (mode == Interpolation::cubic ? 1 : 0);
  }
  double weight(int i, int tap) const {
    const double distance = std::abs(source(i) - position(i, tap));
    return mode == Interpolation::linear ? 1 - distance : cubicWeight(distance);
  }

  int from, to;
  /// The distance between new pixels, in old ones.
  double step;
  Interpolation mode;
  bool alignsCorners;
};

Resampling resamplingOf(const Call& call, const InterpolateOptions& options, int number, int from) {
  const auto own = [&](const auto& values) { return values[values.size() == 1 ? 0 : number]; };
  const bool bySize = !options.size.empty();
  const double to = bySize ? own(options.size) : std::floor(from * own(options.scale));
  if (from < 1 || std::isnan(to) || to < 1 || to > INT_MAX)
    call.fail("cannot resize an extent of {} to {}", from, to);
  return {from, static_cast<int>(to), bySize ? from / to : 1 / own(options.scale), options.mode,
          options.alignCorners};
}

/// `x` with each position along `axis` that many times in a row. Its gradient is a plain sum.
Ref repeatedPixels(const Ref& x, int axis, int times) {
  const int outer = toExtent(extentProduct(x->shape, 0, axis + 1));
  const int inner = toExtent(extentProduct(x->shape, axis + 1, rankOf(x->shape)));
  return ir::reshape(ir::expand(ir::reshape(x, {outer, 1, inner}), {outer, times, inner}),
                     withExtent(x->shape, axis, x->shape[axis] * times));
}

Ref resampled(const Ref& x, int axis, const Resampling& r) {
  if (r.from == r.to && (r.step == 1 || r.mode == Interpolation::linear)) return x;
  if (copiesPixels(r.mode) && r.to % r.from == 0 && r.step == 1.0 * r.from / r.to)
    return repeatedPixels(x, axis, r.to / r.from);
  const Shape alongAxis = withExtent(x->shape.fromAxes({}), axis, r.to);
  const auto pixels = [&](int tap) {
    const Ref indices = ir::computed<IndexType>(*x->tape, alongAxis, {}, [=](auto out, ir::Node&) {
      for (int i = 0; i < r.to; ++i)
        out[i] = static_cast<IndexType>(std::clamp(r.position(i, tap), 0.0, r.from - 1.0));
    });
    return ir::gather(x, axis, indices);
  };
  if (copiesPixels(r.mode)) return pixels(0);
  const auto weights = [&](int tap) {
    const auto fill = [=]<class Real>(std::span<Real> out, ir::Node&) {
      for (int i = 0; i < r.to; ++i) out[i] = static_cast<Real>(r.weight(i, tap));
    };
    return x->type == Type::float64 ? ir::computed<double>(*x->tape, alongAxis, {}, fill)
                                    : ir::computed<float>(*x->tape, alongAxis, {}, fill);
  };
  // The operands come first, so that the whole sum is one pointwise kernel.
  std::vector<std::pair<Term, Term>> terms;
  terms.reserve(r.taps());
  for (int tap = 0; tap < r.taps(); ++tap) terms.emplace_back(pixels(tap), weights(tap));
  Term sum = terms[0].first * terms[0].second;
  for (int tap = 1; tap < r.taps(); ++tap)
    sum = multiplyAdd(terms[tap].first, terms[tap].second, sum);
  return sum;
}

}  // namespace

Expr interpolate(Expr x, const InterpolateOptions& options) {
  Call call("interpolate");
  const bool copies = copiesPixels(options.mode);
  Ref y = copies ? call.matching(x) : ir::asFloat(call.floats(x));
  const int axes = rankOf(y->shape) - 2;
  if (axes < 1) call.fail("the input needs a batch axis, a channel axis and an axis to resize");
  if (options.size.empty() == options.scale.empty()) call.fail("needs either a size or a scale");
  if (const int given = static_cast<int>(options.size.size() + options.scale.size());
      given != 1 && given != axes)
    call.fail("there are {} axes to resize, but {} numbers were given", axes, given);
  if (copies && options.alignCorners)
    call.fail("only linear and cubic interpolation can align the corners");
  // The last axis is the slowest to gather along, so it goes first, while an upsampled image is
  // small.
  for (int number = axes - 1; number >= 0; --number) {
    const int axis = number + (options.channels == Channels::first ? 2 : 1);
    y = resampled(y, axis, resamplingOf(call, options, number, y->shape[axis]));
  }
  return call.rounded(y, "interpolate");
}

}  // namespace weft
