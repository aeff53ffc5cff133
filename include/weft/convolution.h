// Convolutions, pooling and batch norm, with PyTorch's mathematics and weight layouts.
#pragma once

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

}  // namespace weft
