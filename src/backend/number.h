#pragma once

#include "core/host_device.h"

namespace weft::kernel {

/// A constant of a kernel. It reads as a float, but the reference back end, which may compute in
/// float64, takes it `exact`.
struct Number {
  Number(double value = 0) : exact(value), rounded(static_cast<float>(value)) {}
  WEFT_HOST_DEVICE operator float() const { return rounded; }

  double exact;
  float rounded;
};

}  // namespace weft::kernel
