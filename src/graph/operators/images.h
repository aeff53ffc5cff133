// What convolution, pooling and the norms over channels share.
#pragma once

#include "graph/operators/call.h"
#include "weft/convolution.h"

namespace weft {

/// A vector with one element per channel, in float32 and in that shape.
ir::Term perChannel(Call& call, const char* role, const Expr& vector, const Shape& shape);

/// Images with their channels last, and the windows that slide over them.
struct SlidingImages {
  /// Checks that `x` has four axes and that the windows fit.
  SlidingImages(const Call& call, const ir::Ref& x, Channels layout, Size2 taps, Size2 stride,
                Size2 padding, Size2 dilation = 1);

  /// Puts a result's channels where the input had them.
  ir::Ref restored(const ir::Ref& result) const;

  ir::Ref images;
  Channels channels;
  ir::WindowArgs args;
  int rows, columns;
};

}  // namespace weft
