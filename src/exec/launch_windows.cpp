// Turns convolutions and pooling into kernels.
#include "exec/launch.h"
#include "exec/packing.h"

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

kernel::Convolution convolutionKernel(const Resources& resources, const Node& node,
                                      const Node& filters, const Node& y) {
  const Node& x = node.input(0);
  kernel::Convolution kernel{
      windowsOf(node, x, y), x.shape[3], y.shape[3], x.shape[3] / filters.shape[2], x.values(),
      filters.values(),      y.values()};
  if (!kernel.isDepthwise()) kernel.rounding = resources.context.rounding();
  return kernel;
}

kernel::MaxPool maxPoolKernel(const Node& node, const Node& y) {
  const Node& x = node.input(0);
  return {windowsOf(node, x, y), x.shape[3], x.values(), y.values()};
}

}  // namespace

void launchConvolution(const Resources& resources, Node& node) {
  resources.allocate(node);
  Node& filters = node.input(1);
  kernel::Convolution kernel = convolutionKernel(resources, node, filters, node);
  const kernel::PackFilters pack{kernel};
  const bool isConstant = isConstantFor(filters, node);
  if (resources.context.kernels().packedFloats(pack) > 0)
    kernel.packedFilters = packedOnce(resources, filters, {node.args, kernel.groups}, isConstant,
                                      [&](const float*, Type) { return pack; })
                               .data;
  resources.launch(kernel);
  if (!isConstant) filters.packed.reset();
}

void launchFilterGrad(const Resources& resources, Node& node) {
  resources.allocate(node);
  const Node& dy = node.input(1);
  resources.launch(
      kernel::FilterGrad{convolutionKernel(resources, node, node, dy), dy.values(), node.values()});
}

void launchMaxPool(const Resources& resources, Node& node) {
  resources.allocate(node);
  resources.launch(maxPoolKernel(node, node));
}

void launchMaxPoolGrad(const Resources& resources, Node& node) {
  resources.allocate(node);
  resources.launch(kernel::MaxPoolGrad{maxPoolKernel(node, node.input(1)), node.input(2).values(),
                                       node.values()});
}

}  // namespace weft::exec
