#pragma once

#include <cstdint>

namespace weft::kernel {

/// How the constant right operand of a product is kept.
enum class WeightFormat : uint8_t { Float32, Float16, BFloat16, Int8, Int16 };
inline constexpr int kWeightFormats = 5;

/// A quantized weight is its column's middle plus at most this many steps either way. Twelve of the
/// sixteen bits leave as many to the activations before a sum could overflow.
inline constexpr int kInt8Steps = 127;
inline constexpr int kInt16Steps = 2047;

inline constexpr float kLargestFloat16 = 65504;

}  // namespace weft::kernel
