// Convolutions, pooling, interpolation and the norms over channels, as functions and as layers.
#include <nanobind/stl/variant.h>
#include <weft/nn.h>

#include <map>

#include "arrays.h"
#include "bindings.h"

namespace weft::python {
namespace {

using LayerName = const std::string&;
using Pairs = const Integers&;
using Scales = std::optional<std::variant<double, std::vector<double>>>;

InterpolateOptions interpolationOf(const std::optional<Integers>& size, const Scales& scale,
                                   const std::string& mode, std::optional<bool> alignsCorners,
                                   bool channelsLast) {
  static const std::map<std::string, Interpolation> kModes{
      {"nearest", Interpolation::nearest},  {"nearest-exact", Interpolation::nearestExact},
      {"linear", Interpolation::linear},    {"bilinear", Interpolation::linear},
      {"trilinear", Interpolation::linear}, {"bicubic", Interpolation::cubic}};
  if (!kModes.contains(mode))
    fail(Mistake::value,
         "interpolate: the mode is nearest, nearest-exact, linear, bilinear, trilinear or bicubic, "
         "not '{}'",
         mode);
  if (size.has_value() == scale.has_value())
    fail(Mistake::value, "interpolate: needs either size or scale_factor");
  InterpolateOptions options{.mode = kModes.at(mode),
                             .alignCorners = alignsCorners.value_or(false),
                             .channels = channelsOf(channelsLast)};
  if (size) options.size = size->values;
  if (scale)
    options.scale = scale->index() == 0 ? std::vector{std::get<0>(*scale)} : std::get<1>(*scale);
  return options;
}

// Each convolution has a function from Python's keywords to its options.

Conv1dOptions conv1dOptionsOf(int stride, int padding, int dilation, int groups, bool last) {
  return {stride, padding, dilation, groups, channelsOf(last)};
}

Conv2dOptions conv2dOptionsOf(Pairs stride, Pairs padding, Pairs dilation, int groups, bool last) {
  return {stride.pair(), padding.pair(), dilation.pair(), groups, channelsOf(last)};
}

ConvTranspose1dOptions transposed1dOptionsOf(int stride, int padding, int dilation, int groups,
                                             bool last, int outputPadding) {
  return {stride, padding, outputPadding, dilation, groups, channelsOf(last)};
}

ConvTranspose2dOptions transposed2dOptionsOf(Pairs stride, Pairs padding, Pairs dilation,
                                             int groups, bool last, Pairs outputPadding) {
  return {stride.pair(),   padding.pair(), outputPadding.pair(),
          dilation.pair(), groups,         channelsOf(last)};
}

int tapsOf(int taps) { return taps; }
Size2 tapsOf(Pairs taps) { return taps.pair(); }

struct ConvolutionNames {
  const char *function, *layer, *input, *weight;
};

template <class Layer, class Options, class Extent, class... Geometry>
void bindConvolution(nb::module_& module, nb::module_& layers, const ConvolutionNames& names,
                     Expr (*convolve)(Expr, Expr, Expr, const Options&),
                     Options (*optionsOf)(Extent, Geometry...), const auto&... moreKeywords) {
  const std::string doc = formatMessage(
      "As in PyTorch: x is (batch, channels, {}), and the weight {}.", names.input, names.weight);
  module.def(
      names.function,
      [=](const Value& x, const Operand& weight, const MaybeOperand& bias, Extent stride,
          Geometry... geometry) {
        return Value{x.graph, convolve(x.floats(), floatsBeside(weight, x), floatsBeside(bias, x),
                                       optionsOf(stride, geometry...))};
      },
      "x"_a, "weight"_a, "bias"_a = nb::none(), nb::kw_only(), "stride"_a = 1, "padding"_a = 0,
      "dilation"_a = 1, "groups"_a = 1, "channels_last"_a = false, moreKeywords..., doc.c_str());
  bindLayer<Layer>(layers, names.layer, doc.c_str())
      .def(
          "__init__",
          [=](Layer* self, LayerName name, int outputs, Extent taps, bool bias, Extent stride,
              Geometry... geometry) {
            new (self) Layer{name, outputs, tapsOf(taps), optionsOf(stride, geometry...), bias};
          },
          "name"_a, "outputs"_a, "taps"_a, nb::kw_only(), "bias"_a = true, "stride"_a = 1,
          "padding"_a = 0, "dilation"_a = 1, "groups"_a = 1, "channels_last"_a = false,
          moreKeywords...);
}

void bindChannelNorms(nb::module_& module, nb::module_& layers) {
  module
      .def(
          "batch_norm",
          [](const Value& x, const MaybeOperand& gamma, const MaybeOperand& beta, double eps,
             bool last) {
            return Value{x.graph,
                         batchNorm(x.floats(), floatsBeside(gamma, x), floatsBeside(beta, x),
                                   BatchNormOptions{eps, channelsOf(last)})};
          },
          "x"_a, "gamma"_a = nb::none(), "beta"_a = nb::none(), "eps"_a = 1e-5,
          "channels_last"_a = false, "Normalizes each channel by the moments of x.")
      .def(
          "group_norm",
          [](const Value& x, int groups, const MaybeOperand& weight, const MaybeOperand& bias,
             double eps, bool last) {
            return Value{x.graph, groupNorm(x.floats(), groups, floatsBeside(weight, x),
                                            floatsBeside(bias, x), {eps, channelsOf(last)})};
          },
          "x"_a, "num_groups"_a, "weight"_a = nb::none(), "bias"_a = nb::none(), "eps"_a = 1e-5,
          "channels_last"_a = false, "Normalizes each group of channels of each sample.");
  bindLayer<nn::BatchNorm>(
      layers, "BatchNorm",
      "Uses the batch's moments in training, and otherwise their running means.")
      .def(
          "__init__",
          [](nn::BatchNorm* self, LayerName name, double eps, double momentum, bool last) {
            new (self) nn::BatchNorm{name, {eps, channelsOf(last)}, momentum};
          },
          "name"_a, "eps"_a = 1e-5, "momentum"_a = 0.1, "channels_last"_a = false);
  bindLayer<nn::GroupNorm>(layers, "GroupNorm",
                           "Normalizes each group of channels, with a scale and a bias.")
      .def(
          "__init__",
          [](nn::GroupNorm* self, LayerName name, int groups, double eps, bool last) {
            new (self) nn::GroupNorm{name, groups, {eps, channelsOf(last)}};
          },
          "name"_a, "num_groups"_a, "eps"_a = 1e-5, "channels_last"_a = false);
}

void bindResizing(nb::module_& module, nb::module_& layers) {
  for (const auto& [name, pool] :
       {std::pair("max_pool2d", &maxPool2d), {"avg_pool2d", &avgPool2d}}) {
    module.def(
        name,
        [function = pool](const Value& x, Pairs window, Pairs stride, Pairs padding, bool last) {
          return Value{x.graph, function(x.floats(), window.pair(),
                                         {stride.pair(), padding.pair(), channelsOf(last)})};
        },
        "x"_a, "window"_a, nb::kw_only(), "stride"_a = 0, "padding"_a = 0,
        "channels_last"_a = false, "Pools each window. A stride of 0 is the window's size.");
  }
  using Size = const std::optional<Integers>&;
  constexpr const char* kDoc = "Resizes the axes after the batch and the channels, as in PyTorch.";
  module.def(
      "interpolate",
      [](const Value& x, Size size, const Scales& scale, const std::string& mode,
         std::optional<bool> aligns, bool last) {
        return Value{x.graph,
                     interpolate(x.floats(), interpolationOf(size, scale, mode, aligns, last))};
      },
      "x"_a, "size"_a = nb::none(), "scale_factor"_a = nb::none(), "mode"_a = "nearest",
      "align_corners"_a = nb::none(), "channels_last"_a = false, kDoc);
  bindLayer<nn::Upsample>(layers, "Upsample", kDoc)
      .def(
          "__init__",
          [](nn::Upsample* self, Size size, const Scales& scale, const std::string& mode,
             std::optional<bool> aligns, bool last) {
            new (self) nn::Upsample{interpolationOf(size, scale, mode, aligns, last)};
          },
          "size"_a = nb::none(), "scale_factor"_a = nb::none(), "mode"_a = "nearest",
          "align_corners"_a = nb::none(), "channels_last"_a = false);
}

}  // namespace

void bindImageOperators(nb::module_& module, nb::module_& layers) {
  bindConvolution<nn::Conv1d>(module, layers,
                              {"conv1d", "Conv1d", "length", "(outputs, inputs / groups, taps)"},
                              conv1d, conv1dOptionsOf);
  bindConvolution<nn::Conv2d>(
      module, layers,
      {"conv2d", "Conv2d", "rows, columns", "(outputs, inputs / groups, rows, columns)"}, conv2d,
      conv2dOptionsOf);
  bindConvolution<nn::ConvTranspose1d>(
      module, layers,
      {"conv_transpose1d", "ConvTranspose1d", "length", "(inputs, outputs / groups, taps)"},
      convTranspose1d, transposed1dOptionsOf, "output_padding"_a = 0);
  bindConvolution<nn::ConvTranspose2d>(module, layers,
                                       {"conv_transpose2d", "ConvTranspose2d", "rows, columns",
                                        "(inputs, outputs / groups, rows, columns)"},
                                       convTranspose2d, transposed2dOptionsOf,
                                       "output_padding"_a = 0);
  bindChannelNorms(module, layers);
  bindResizing(module, layers);
}

}  // namespace weft::python
