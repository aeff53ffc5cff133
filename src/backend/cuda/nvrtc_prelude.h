// NVRTC has no standard library. This stands in for what walks.h needs of that, of weft's public
// headers and of elements.h. Only NVRTC reads it.

using int8_t = signed char;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using int64_t = long long;
using uint64_t = unsigned long long;
using uintptr_t = uint64_t;

#define WEFT_HOST_DEVICE
#define __builtin_inff() __int_as_float(0x7f800000)

namespace std {

using ::abs, ::acos, ::asin, ::atan2, ::ceil, ::cos, ::cosh, ::erf;
using ::exp, ::expm1, ::floor, ::fmod, ::hypot, ::log, ::log10, ::log1p;
using ::log2, ::pow, ::rint, ::round, ::sin, ::sinh, ::sqrt, ::tan;
using ::tanh, ::trunc;

inline int64_t min(int64_t a, int64_t b) { return b < a ? b : a; }

}  // namespace std

namespace weft {

struct Shape {
  static constexpr size_t kMaxRank = 8;
};

enum class Type { float32, float16, bfloat16 };

struct float16 {
  uint16_t bits;
};
struct bfloat16 {
  uint16_t bits;
};

inline float widened(float16 value) {
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
  return result;
}
inline float widened(bfloat16 value) { return __uint_as_float(uint32_t{value.bits} << 16); }

template <class Narrow>
uint32_t narrowedPair(float low, float high);

template <>
inline uint32_t narrowedPair<float16>(float low, float high) {
  uint32_t pair;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}
template <>
inline uint32_t narrowedPair<bfloat16>(float low, float high) {
  uint32_t pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

}  // namespace weft
