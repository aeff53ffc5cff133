// The functions that pointwise.def may use, to a few units in the last place, with IEEE's special
// values. Results below the normal range may be zero.

Vec abs(Vec x) { return __builtin_bit_cast(Vec, __builtin_bit_cast(Words, x) & 0x7fffffffU); }

Vec withSignOf(Vec x, Vec magnitude) {
  const Words sign = __builtin_bit_cast(Words, x) & 0x80000000U;
  return __builtin_bit_cast(Vec, __builtin_bit_cast(Words, magnitude) | sign);
}

/// Coefficients from the constant term up.
template <class... Higher>
Vec polynomial(Vec x, float constant, Higher... higherTerms) {
  if constexpr (sizeof...(Higher) == 0) {
    return splat(constant);
  } else {
    return fma(polynomial(x, higherTerms...), x, splat(constant));
  }
}

// ln 2 in two parts, the first so short that its multiples are exact.
constexpr float kLn2High = 0.693359375f;
constexpr float kLn2Low = -2.12194440e-4f;

// e^x = 2^(n - 1) * 2 e^r, with r = x - n ln 2. Halving the power keeps 2^128 out of the exponent.
Vec exp(Vec x) {
  x = higher(splat(-87.5f), lower(splat(89), x));
  constexpr float kRounder = 0x1.8p23f + 126;  // leaves the biased exponent in the low bits
  const Vec rounded = fma(x, splat(1.44269504f), splat(kRounder));
  const Vec n = rounded - kRounder;
  const Vec r = fma(n, splat(-kLn2Low), fma(n, splat(-kLn2High), x));
  const Vec power = __builtin_bit_cast(Vec, __builtin_bit_cast(Words, rounded) << 23);
  return power * polynomial(r, 2, 2, 1, 2.f / 6, 2.f / 24, 2.f / 120, 2.f / 720);
}

// x = 2^n * m with m within a factor of sqrt 2 of 1, and ln m = 2 artanh((m - 1) / (m + 1)).
Vec log(Vec x) {
  constexpr uint32_t kBitsOfSqrtHalf = 0x3f3504f3;
  const auto bits = __builtin_bit_cast(Words, x);
  const Words exponent = (bits - kBitsOfSqrtHalf) & 0xff800000U;
  const Vec m = __builtin_bit_cast(Vec, bits - exponent);
  const Vec n = __builtin_convertvector(__builtin_bit_cast(Ints, exponent) >> 23, Vec);
  const Vec s = (m - 1) / (m + 1);
  const Vec series = s * polynomial(s * s, 2, 2.f / 3, 2.f / 5, 2.f / 7, 2.f / 9);
  const Vec finite = fma(n, splat(kLn2High), fma(n, splat(kLn2Low), series));
  const Vec notPositive = x == 0 ? splat(-kInfinity) : splat(__builtin_nanf(""));
  return x > 0 ? (x < kInfinity ? finite : x) : notPositive;
}

// The quotient makes up for what rounding 1 + x lost.
Vec log1p(Vec x) {
  const Vec sum = 1 + x;
  return (sum == 1 || x == kInfinity) ? x : log(sum) * (x / (sum - 1));
}

Vec expm1(Vec x) {
  const Vec near = x * polynomial(x, 1, 1.f / 2, 1.f / 6, 1.f / 24, 1.f / 120, 1.f / 720,
                                  1.f / 5040, 1.f / 40320);
  return abs(x) < 0.5f ? near : exp(x) - 1;
}

Vec sigmoid(Vec x) { return 1 / (1 + exp(-x)); }

// Near 0 the closed forms of tanh and erf cancel, so Taylor's series take over there.
Vec tanh(Vec x) {
  const Vec near = x * polynomial(x * x, 1, -1.f / 3, 2.f / 15, -17.f / 315, 62.f / 2835);
  const Vec far = 1 - 2 / (exp(2 * abs(x)) + 1);
  return abs(x) < 0.3f ? near : withSignOf(x, far);
}

// The far form is 7.1.26 of Abramowitz and Stegun's handbook, good to 1.5e-7.
Vec erf(Vec x) {
  const Vec series = polynomial(x * x, 1, -1.f / 3, 1.f / 10, -1.f / 42, 1.f / 216, -1.f / 1320);
  const Vec t = 1 / fma(abs(x), splat(0.3275911f), splat(1));
  const Vec tail =
      t * polynomial(t, 0.254829592f, -0.284496736f, 1.421413741f, -1.453152027f, 1.061405429f);
  return abs(x) < 0.5f ? 1.12837917f * x * series : withSignOf(x, 1 - tail * exp(-x * x));
}

// The rest is rare in models, and goes through the C library lane by lane.
#define WEFT_BY_LANE(name)                                             \
  Vec name(Vec x) {                                                    \
    for (int i = 0; i < kLanes; ++i) x[i] = __builtin_##name##f(x[i]); \
    return x;                                                          \
  }
WEFT_BY_LANE(log2)
WEFT_BY_LANE(log10)
WEFT_BY_LANE(sin)
WEFT_BY_LANE(cos)
WEFT_BY_LANE(tan)
WEFT_BY_LANE(asin)
WEFT_BY_LANE(acos)
WEFT_BY_LANE(sinh)
WEFT_BY_LANE(cosh)
WEFT_BY_LANE(round)
WEFT_BY_LANE(rint)
WEFT_BY_LANE(trunc)
WEFT_BY_LANE(floor)
WEFT_BY_LANE(ceil)

#define WEFT_BY_LANE_OF_TWO(name)                                            \
  Vec name(Vec x, Vec y) {                                                   \
    for (int i = 0; i < kLanes; ++i) x[i] = __builtin_##name##f(x[i], y[i]); \
    return x;                                                                \
  }
WEFT_BY_LANE_OF_TWO(pow)
WEFT_BY_LANE_OF_TWO(atan2)
WEFT_BY_LANE_OF_TWO(hypot)
WEFT_BY_LANE_OF_TWO(fmod)
