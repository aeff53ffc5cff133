// ResNet-18, under the parameter names of timm and torchvision.
#pragma once

#include <weft/nn.h>

namespace resnet {

using namespace weft;

constexpr Channels kLast = Channels::last;

inline nn::Sequential convAndNorm(const std::string& conv, const std::string& norm, int width,
                                  int taps, int stride) {
  return {nn::Conv2d{
              conv, width, taps, {.stride = stride, .padding = taps / 2, .channels = kLast}, false},
          nn::BatchNorm{norm, {.channels = kLast}}};
}

inline nn::Layer block(const std::string& name, int width, int stride) {
  const nn::Sequential body{convAndNorm(name + ".conv1", name + ".bn1", width, 3, stride), relu,
                            convAndNorm(name + ".conv2", name + ".bn2", width, 3, 1)};
  const nn::Sequential shortcut =
      stride == 1 ? nn::Sequential()
                  : convAndNorm(name + ".downsample.0", name + ".downsample.1", width, 1, stride);
  return [=](const Expr& x) {
    const Expr skipped = shortcut(x);
    return relu(body(x) + skipped);
  };
}

/// From normalized images, `{batch, rows, columns, 3}`, to logits.
inline nn::Sequential model() {
  nn::Sequential net{convAndNorm("conv1", "bn1", 64, 7, 2), relu, [](const Expr& x) {
                       return maxPool2d(x, 3, {.stride = 2, .padding = 1, .channels = kLast});
                     }};
  for (int stage = 0; stage < 4; ++stage) {
    const std::string name = "layer" + std::to_string(stage + 1);
    net.layers.push_back(block(name + ".0", 64 << stage, stage == 0 ? 1 : 2));
    net.layers.push_back(block(name + ".1", 64 << stage, 1));
  }
  net.layers.emplace_back([](const Expr& x) { return flatten_2d(mean(x, {1, 2})); });
  net.layers.emplace_back(nn::Linear{"fc", 1000});
  return net;
}

}  // namespace resnet
