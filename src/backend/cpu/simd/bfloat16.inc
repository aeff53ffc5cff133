// Pairs of bfloat16 in the place of a float, the earlier along k in the low half.

/// To nearest, ties to even, in the high half of each lane.
Words roundedHigh(Vec x) {
  const auto bits = __builtin_bit_cast(Words, x);
  return (x == x ? bits + 0x7fffU + (bits >> 16 & 1U) : bits | 0x400000U) & 0xffff0000U;
}

WEFT_LOOP void pairRows(const float* first, const float* second, int64_t n, float* out) {
  forEachStep(n, [=](auto step) {
    const Words high = second ? roundedHigh(step.get(second)) : Words{};
    step.put(out, __builtin_bit_cast(Vec, high | roundedHigh(step.get(first)) >> 16));
  });
}

WEFT_LOOP void pairNeighbours(const float* in, int64_t n, float* out) {
  forEachStep(n, [=](auto step) {
    const Halves halves = __builtin_convertvector(roundedHigh(step.get(in)) >> 16, Halves);
    if (step.at + kLanes <= n) return store(out + step.at / 2, halves);
    __builtin_memcpy(out + step.at / 2, &halves, (n - step.at + 1) / 2 * sizeof(float));
  });
}

// Without the instruction, the same two multiply-adds in its order.
Vec addPairProducts(Vec a, Vec b, Vec sum) {
#ifdef __AVX512BF16__
  return _mm512_dpbf16_ps(sum, __builtin_bit_cast(__m512bh, a), __builtin_bit_cast(__m512bh, b));
#else
  const auto low = [](Vec x) {
    return __builtin_bit_cast(Vec, __builtin_bit_cast(Words, x) << 16);
  };
  const auto high = [](Vec x) {
    return __builtin_bit_cast(Vec, __builtin_bit_cast(Words, x) & 0xffff0000U);
  };
  return fma(low(a), low(b), fma(high(a), high(b), sum));
#endif
}
