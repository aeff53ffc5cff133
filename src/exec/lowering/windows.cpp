// Turns convolutions and pooling into kernels.
#include "exec/lowering/lower.h"
#include "exec/lowering/packing.h"

namespace weft::exec {
namespace {

using ir::Node;

Windows windowsOf(const Node& node, const Node& x, const Node& y) {
  const auto axisOf = [&](const ir::SlideArgs& slide, int axis) {
    return WindowAxis{x.shape[axis], y.shape[axis],  slide.taps,
                      slide.stride,  slide.dilation, slide.padding};
  };
  const auto args = node.args.as<ir::WindowArgs>();
  return {x.shape[0], axisOf(args.down, 1), axisOf(args.across, 2)};
}

kernel::Convolution convolutionKernel(const Lowering& lowering, const Node& node, const Node& x,
                                      const Node& filters, const Node& y) {
  kernel::Convolution kernel{
      windowsOf(node, x, y), x.shape[3], y.shape[3], x.shape[3] / filters.shape[2], x.values(),
      filters.values(),      y.values()};
  if (!kernel.isDepthwise()) lowering.context.arithmetic().applyTo(kernel);
  return kernel;
}

/// Gives the `kernel` the packed form of the node's filters, if the back end has one.
void packFilters(const Lowering& lowering, Node& node, kernel::Convolution& kernel) {
  Node& filters = node.input(1);
  const kernel::PackFilters pack{kernel, node.op == ir::Op::InputGrad};
  const int64_t floats = lowering.context.kernels().packedFloats(pack);
  if (floats == 0) return;
  const ir::PackedForm::Key key{node.args,
                                {pack.forInputGrad ? -kernel.groups : kernel.groups, floats}};
  kernel.packedFilters =
      packedOnce(lowering, filters, key, isConstantFor(filters, node), [&](const float*, Type) {
        return pack;
      }).data;
}

kernel::MaxPool maxPoolKernel(const Node& node, const Node& y) {
  const Node& x = node.input(0);
  return {windowsOf(node, x, y), x.shape[3], x.values(), y.values()};
}

}  // namespace

void lowerConvolution(const Lowering& lowering, Node& node) {
  lowering.allocate(node);
  kernel::Convolution kernel =
      convolutionKernel(lowering, node, node.input(0), node.input(1), node);
  packFilters(lowering, node, kernel);
  lowering.emit(kernel);
  lowering.notes.dropPackedForms(node.input(1));
}

void lowerInputGrad(const Lowering& lowering, Node& node) {
  lowering.allocate(node);
  const Node& dy = node.input(0);
  kernel::Convolution forward = convolutionKernel(lowering, node, node, node.input(1), dy);
  packFilters(lowering, node, forward);
  lowering.emit(kernel::InputGrad{forward, dy.values(), node.values()});
  lowering.notes.dropPackedForms(node.input(1));
}

void lowerFilterGrad(const Lowering& lowering, Node& node) {
  lowering.allocate(node);
  const Node& dy = node.input(1);
  lowering.emit(kernel::FilterGrad{convolutionKernel(lowering, node, node.input(0), node, dy),
                                   dy.values(), node.values()});
}

void lowerMaxPool(const Lowering& lowering, Node& node) {
  lowering.allocate(node);
  lowering.emit(maxPoolKernel(node, node));
}

void lowerMaxPoolGrad(const Lowering& lowering, Node& node) {
  lowering.allocate(node);
  lowering.emit(kernel::MaxPoolGrad{maxPoolKernel(node, node.input(1)), node.input(2).values(),
                                    node.values()});
}

}  // namespace weft::exec
