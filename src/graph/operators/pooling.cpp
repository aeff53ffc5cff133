// Pooling gathers each window into a last axis, and reduces that.
#include <algorithm>

#include "graph/operators/call.h"
#include "weft/operators.h"

namespace weft {
namespace {

using ir::Ref;
using ir::Term;

/// Windows along one axis.
struct Windows {
  int extent, size, pad, stride;

  int count() const { return toExtent((int64_t{extent} + 2 * int64_t{pad} - size) / stride + 1); }
  int64_t position(int window, int offset) const { return int64_t{window} * stride + offset - pad; }
  /// For padding, a position in the same window. It cannot change a maximum, nor which is first.
  int64_t nearest(int window, int offset) const {
    return std::clamp<int64_t>(position(window, offset), 0, extent - 1);
  }
};

Ref firstMaximum(const Ref& windows) {
  const int last = ir::lastAxis(windows);
  return ir::gather(windows, last, ir::topKIndices(windows, last, 1, true));
}

/// Flat positions in an image for each window; if `padsWithZero`, one past its end for padding.
Ref windowPositions(ir::Tape& tape, const Windows& down, const Windows& across, bool padsWithZero) {
  const Shape shape{down.count(), across.count(), down.size, across.size};
  return ir::host(tape, Type::uint32, shape, {}, [=](ir::Node& node) {
    std::vector<int> at;
    for (int i = 0; i < node.count; ++i) {
      shape.dims(i, at);
      const int64_t row = down.nearest(at[0], at[2]);
      const int64_t column = across.nearest(at[1], at[3]);
      const bool isPadding =
          row != down.position(at[0], at[2]) || column != across.position(at[1], at[3]);
      node.values<IndexType>()[i] =
          isPadding && padsWithZero ? down.extent * across.extent : row * across.extent + column;
    }
  });
}

Expr pooled(const char* name, bool averages, const Expr& input, Windows down, Windows across) {
  Call call(name);
  const Ref x = call.floats(input);
  const Shape& shape = x->shape;
  if (shape.size() != 4) call.fail("the input must have four axes");
  down.extent = shape[2];
  across.extent = shape[3];
  for (const auto& [extent, size, pad, stride] : {down, across}) {
    if (size < 1 || stride < 1 || pad < 0 || pad >= size || extent < 1 ||
        size > extent + 2 * int64_t{pad}) {
      call.fail("a window of {} with padding {} and stride {} does not fit an extent of {}", size,
                pad, stride, extent);
    }
  }
  Ref images = ir::reshape(x, {shape[0], shape[1], toExtent(extentProduct(shape, 2, 4))});
  if (averages) images = ir::pad(images, {2, 0, 1}, toExtent(int64_t{images->shape[2]} + 1));
  const Ref picked = ir::select(images, 2, windowPositions(*x->tape, down, across, averages));
  const Ref windows = ir::reshape(
      picked, {shape[0], shape[1], down.count(), across.count(), down.size * across.size});
  const Ref reduced = averages ? ir::mean(windows, 4) : firstMaximum(windows);
  return call.result(ir::reshape(reduced, {shape[0], shape[1], down.count(), across.count()}),
                     name);
}

}  // namespace

Expr avg_pooling(Expr x, int height, int width, int padHeight, int padWidth, int strideHeight,
                 int strideWidth) {
  return pooled("avg_pooling", true, x, {0, height, padHeight, strideHeight},
                {0, width, padWidth, strideWidth});
}

Expr max_pooling(Expr x, int height, int width, int padHeight, int padWidth, int strideHeight,
                 int strideWidth) {
  return pooled("max_pooling", false, x, {0, height, padHeight, strideHeight},
                {0, width, padWidth, strideWidth});
}

Expr pooling_with_masking(Expr x, Expr mask, int width, bool isEven) {
  Call call("pooling_with_masking");
  const Ref input = call.floats(x);
  const Ref kept = call.floats(mask);
  const Shape& shape = input->shape;
  const int length = shape.back() - (isEven ? 1 : 0);
  if (shape.size() != 3 || length < 1 || width < 1)
    call.fail("needs three axes, a column to pool and a width of at least 1");
  if (kept->shape != Shape{shape[0], 1, kept->shape.back()} || kept->shape.back() < length) {
    call.fail("the mask must be [{}, 1, at least {}]", shape[0], length);
  }
  const int size = std::min(width, length);
  const int runs = (length - 1) / size + 1;
  const Ref columns =
      ir::host(*input->tape, Type::uint32, {runs, size}, {}, [length](ir::Node& node) {
        for (int64_t i = 0; i < node.count; ++i)
          node.values<IndexType>()[i] = std::min<int64_t>(i, length - 1);
      });
  const Term masked =
      Term(ir::slice(input, 2, 0, length)) * ir::slice(ir::detach(kept), 2, 0, length);
  const Ref windows = ir::reshape(ir::select(masked, 2, columns), {shape[0], shape[1], runs, size});
  return call.result(ir::reshape(firstMaximum(windows), {shape[0], shape[1], runs}),
                     "pooling_with_masking");
}

Expr convert2cudnnFormat(Expr x) {
  Call call("convert2cudnnFormat");
  const Ref input = call.operand(x);
  const Shape& shape = input->shape;
  if (shape.size() != 3) call.fail("the input must have three axes");
  return call.result(ir::reshape(ir::swapAxes(input, 0, 1), {shape[1], 1, shape[0], shape[2]}));
}

Expr convertFromcudnnFormat(Expr x) {
  Call call("convertFromcudnnFormat");
  const Ref input = call.operand(x);
  const Shape& shape = input->shape;
  if (shape.size() != 4 || shape[1] != 1) call.fail("the input must be [B, 1, T, E]");
  return call.result(ir::swapAxes(ir::reshape(input, {shape[0], shape[2], shape[3]}), 0, 1));
}

}  // namespace weft
