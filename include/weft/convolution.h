// Convolutions, pooling, interpolation and the norms over channels, with PyTorch's mathematics and
// weight layouts.
#pragma once

#include <vector>

#include "weft/graph.h"

namespace weft {

/// Where the channels lie: `{batch, channels, ...}` or `{batch, ..., channels}`. The kernels work
/// with channels last, so a network that keeps them there saves two transpositions a layer.
enum class Channels { first, last };

/// One number for both axes of an image, or one for each.
struct Size2 {
  Size2(int both) : rows(both), columns(both) {}
  Size2(int down, int across) : rows(down), columns(across) {}
  int rows, columns;
};

struct Conv1dOptions {
  int stride = 1;
  /// Zeros at each end.
  int padding = 0;
  int dilation = 1;
  /// Each of this many blocks of outputs sees only its own block of inputs.
  int groups = 1;
  Channels channels = Channels::first;
};

struct Conv2dOptions {
  Size2 stride = 1;
  Size2 padding = 0;
  Size2 dilation = 1;
  int groups = 1;
  Channels channels = Channels::first;
};

/// `weight` is `{outputs, inputs / groups, taps}`, wherever the channels of `x` lie. `bias` has one
/// element per output, or is null.
Expr conv1d(Expr x, Expr weight, Expr bias = nullptr, const Conv1dOptions& options = {});
/// `weight` is `{outputs, inputs / groups, rows, columns}`.
Expr conv2d(Expr x, Expr weight, Expr bias = nullptr, const Conv2dOptions& options = {});

/// The options of the convolution that is transposed, which maps the result's shape to the input's.
struct ConvTranspose1dOptions {
  int stride = 1;
  /// Positions that are cut from each end of the result.
  int padding = 0;
  /// Positions that are added to the result's far end; fewer than the stride or the dilation.
  int outputPadding = 0;
  int dilation = 1;
  int groups = 1;
  Channels channels = Channels::first;
};

struct ConvTranspose2dOptions {
  Size2 stride = 1;
  Size2 padding = 0;
  Size2 outputPadding = 0;
  Size2 dilation = 1;
  int groups = 1;
  Channels channels = Channels::first;
};

/// `weight` is `{inputs, outputs / groups, taps}`. An axis of `n` positions grows to
/// `(n - 1) * stride + (taps - 1) * dilation + 1 - 2 * padding + outputPadding`.
Expr convTranspose1d(Expr x, Expr weight, Expr bias = nullptr,
                     const ConvTranspose1dOptions& options = {});
/// `weight` is `{inputs, outputs / groups, rows, columns}`.
Expr convTranspose2d(Expr x, Expr weight, Expr bias = nullptr,
                     const ConvTranspose2dOptions& options = {});

/// `nearest` takes the pixel under each new pixel's corner, and `nearestExact` the pixel under its
/// centre. On two axes, `linear` is bilinear and `cubic` is bicubic.
enum class Interpolation { nearest, nearestExact, linear, cubic };

/// Set either `size` or `scale`, to one number for all the resized axes or to a number for each.
struct InterpolateOptions {
  std::vector<int> size = {};
  /// The new extents are rounded down.
  std::vector<double> scale = {};
  Interpolation mode = Interpolation::nearest;
  /// Whether the first and last pixels keep their values. Only `linear` and `cubic` take it.
  bool alignCorners = false;
  Channels channels = Channels::first;
};

/// Resizes every axis of `x` but the batch's and the channels'.
Expr interpolate(Expr x, const InterpolateOptions& options);

struct PoolOptions {
  /// 0 means the window's size.
  Size2 stride = 0;
  /// Narrower than the window. It counts as zeros in a mean, and never wins a maximum.
  Size2 padding = 0;
  Channels channels = Channels::first;
};

Expr maxPool2d(Expr x, Size2 window, const PoolOptions& options = {});
Expr avgPool2d(Expr x, Size2 window, const PoolOptions& options = {});

struct BatchNormOptions {
  double eps = 1e-5;
  Channels channels = Channels::first;
};

/// Each channel's mean and population variance over all the other axes, as vectors.
Expr2 channelMoments(Expr x, Channels channels = Channels::first);
/// `gamma * (x - mean) / sqrt(variance + eps) + beta`, with one element of each per channel. A null
/// `gamma` is 1 and a null `beta` is 0.
Expr batchNorm(Expr x, Expr gamma, Expr beta, Expr mean, Expr variance,
               const BatchNormOptions& options = {});
/// The same with the moments of `x` itself.
Expr batchNorm(Expr x, Expr gamma = nullptr, Expr beta = nullptr,
               const BatchNormOptions& options = {});

using GroupNormOptions = BatchNormOptions;

/// Cuts each sample's channels into that many groups, and normalizes each group by its own mean and
/// variance. `gamma` and `beta` are as in `batchNorm`.
Expr groupNorm(Expr x, int groups, Expr gamma = nullptr, Expr beta = nullptr,
               const GroupNormOptions& options = {});

}  // namespace weft
