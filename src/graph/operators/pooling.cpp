#include <algorithm>

#include "graph/operators/images.h"
#include "weft/operators.h"

namespace weft {
namespace {

using ir::Ref;
using ir::Term;

Ref firstMaximum(const Ref& windows) {
  const int last = ir::lastAxis(windows);
  return ir::gather(windows, last, ir::topKIndices(windows, last, 1, true));
}

Expr pooled(const char* name, bool averages, const Expr& x, Size2 window,
            const PoolOptions& options) {
  Call call(name);
  const SlidingImages in(call, ir::asFloat(call.floats(x)), options.channels, window,
                         options.stride, options.padding);
  if (options.padding.rows >= window.rows || options.padding.columns >= window.columns)
    call.fail("the padding must be narrower than the window");
  const int channels = in.images->shape[3];
  if (channels == 0) call.fail("there are no channels");
  if (!averages)
    return call.rounded(in.restored(ir::maxPool(in.images, in.args, in.rows, in.columns)), name);
  const Ref ones =
      ir::full(*in.images->tape, in.images->type, {window.rows, window.columns, 1, channels}, 1);
  const Term sums = ir::convolution(in.images, ones, in.args, in.rows, in.columns);
  return call.rounded(in.restored(sums / (static_cast<double>(window.rows) * window.columns)),
                      name);
}

PoolOptions withStride(PoolOptions options, Size2 window) {
  if (options.stride.rows == 0) options.stride.rows = window.rows;
  if (options.stride.columns == 0) options.stride.columns = window.columns;
  return options;
}

}  // namespace

Expr maxPool2d(Expr x, Size2 window, const PoolOptions& options) {
  return pooled("maxPool2d", false, x, window, withStride(options, window));
}

Expr avgPool2d(Expr x, Size2 window, const PoolOptions& options) {
  return pooled("avgPool2d", true, x, window, withStride(options, window));
}

Expr avg_pooling(Expr x, int height, int width, int padHeight, int padWidth, int strideHeight,
                 int strideWidth) {
  return pooled("avg_pooling", true, x, {height, width},
                {{strideHeight, strideWidth}, {padHeight, padWidth}});
}

Expr max_pooling(Expr x, int height, int width, int padHeight, int padWidth, int strideHeight,
                 int strideWidth) {
  return pooled("max_pooling", false, x, {height, width},
                {{strideHeight, strideWidth}, {padHeight, padWidth}});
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
      ir::computed<IndexType>(*input->tape, {runs, size}, {}, [length](auto out, ir::Node&) {
        for (size_t i = 0; i < out.size(); ++i) out[i] = std::min<size_t>(i, length - 1);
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
