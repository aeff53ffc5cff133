// The pointwise functions in a kernel.
#pragma once

#include "backend/cuda/octets.h"
#include "core/pointwise.h"

namespace weft::kernel::cuda {

using std::abs, std::acos, std::asin, std::atan2, std::ceil, std::cos, std::cosh, std::erf;
using std::exp, std::expm1, std::floor, std::fmod, std::hypot, std::log, std::log10, std::log1p;
using std::log2, std::pow, std::rint, std::round, std::sin, std::sinh, std::sqrt, std::tan;
using std::tanh, std::trunc;

__device__ inline float sigmoid(float x) { return 1 / (1 + exp(-x)); }

#define CONSTANT(number) static_cast<float>(number)
#define FN(Id, name, arity, label, value, ...)                                                     \
  __device__ inline float apply##Id(float a, [[maybe_unused]] float b, [[maybe_unused]] float c) { \
    return value;                                                                                  \
  }
#include "core/pointwise.def"
#undef CONSTANT

__device__ __noinline__ inline float applyAny(Fn fn, float a, float b, float c) {
  switch (fn) {
#define FN(Id, ...) \
  case Fn::Id:      \
    return apply##Id(a, b, c);
#include "core/pointwise.def"
  }
  return 0;
}

template <float (*kFunction)(float, float, float)>
__device__ Octet applyEach(const Octet& a, const Octet& b, const Octet& c) {
  Octet y;
  for (int i = 0; i < kOctet; ++i) y[i] = kFunction(a[i], b[i], c[i]);
  return y;
}

/// Only functions that cost less than a call are spelt out for all lanes. That keeps the code and
/// its registers small.
__device__ inline Octet apply(Fn fn, const Octet& a, const Octet& b, const Octet& c) {
  switch (fn) {
#define SPELT_OUT(Id) \
  case Fn::Id:        \
    return applyEach<apply##Id>(a, b, c);
    // clang-format off
    SPELT_OUT(Identity) SPELT_OUT(Negate) SPELT_OUT(Add) SPELT_OUT(Subtract) SPELT_OUT(Multiply)
    SPELT_OUT(MultiplyAdd) SPELT_OUT(Square) SPELT_OUT(Relu) SPELT_OUT(ReluBack) SPELT_OUT(Where)
    default: break;
    // clang-format on
#undef SPELT_OUT
  }
  Octet y;
  for (int i = 0; i < kOctet; ++i) y[i] = applyAny(fn, a[i], b[i], c[i]);
  return y;
}

}  // namespace weft::kernel::cuda
