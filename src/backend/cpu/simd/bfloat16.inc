// Pairs of bfloat16 in the place of a float, the earlier along k in the low half.

/// To nearest, ties to even, in the high half of each lane.
Words roundedHigh(Vec x) {
  const auto bits = __builtin_bit_cast(Words, x);
  return (x == x ? bits + 0x7fffU + (bits >> 16 & 1U) : bits | 0x400000U) & 0xffff0000U;
}

Halves narrowedBFloat16(Vec x) {
#ifdef __AVX512BF16__
  // The instruction gives the same bits, except that it flushes denormals, which a cast keeps.
  const __m512i bits = asInteger(x);
  const __mmask16 isTiny = _mm512_testn_epi32_mask(bits, _mm512_set1_epi32(0x7f800000));
  if (_mm512_mask_test_epi32_mask(isTiny, bits, _mm512_set1_epi32(0x7fffff)) == 0) [[likely]]
    return __builtin_bit_cast(Halves, _mm512_cvtneps_pbh(x));
#endif
  return __builtin_convertvector(roundedHigh(x) >> 16, Halves);
}

// GCC 12 would convert the vector in two halves.
Vec widenedBFloat16(Halves x) {
#ifdef __AVX512F__
  const auto words =
      _mm512_maskz_cvtepu16_epi32(firstLanes(kLanes), __builtin_bit_cast(__m256i, x));
#else
  const auto words = __builtin_convertvector(x, Words);
#endif
  return __builtin_bit_cast(Vec, __builtin_bit_cast(Words, words) << 16);
}

template <class Step>
Words highHalves(const float* row, Step step) {
  return roundedHigh(step.get(row));
}

template <class Step>
Words highHalves(const uint16_t* row, Step step) {
  return __builtin_bit_cast(Words, widenedBFloat16(step.getHalves(row)));
}

// The rows are short runs far apart, mostly in main memory, so it asks for them ahead.
template <class Element>
WEFT_LOOP void pairRows(const RowPairing& shared) {
  constexpr int64_t kRowsAhead = 8;
  const RowPairing pairing = shared;
  const int64_t ahead = kRowsAhead * pairing.rowStride;
  for (int64_t p = 0; p < pairing.k; p += 2) {
    const Element* first = static_cast<const Element*>(pairing.rows) + p * pairing.rowStride;
    const Element* second = first + pairing.rowStride;
    const bool hasSecond = p + 1 < pairing.k;
    const auto put = [&](uint64_t column, Words pairs) {
      store(pairing.out + p / 2 * pairing.pairStride + column / kPanelWidth * pairing.panelStride +
                column % kPanelWidth,
            pairs);
    };
    int64_t end = 0;
    forEachStep(pairing.n, [&](auto step) {
      __builtin_prefetch(first + ahead + step.at);
      __builtin_prefetch(second + ahead + step.at);
      put(step.at,
          (hasSecond ? highHalves(second, step) : Words{}) | highHalves(first, step) >> 16);
      end = step.at + kLanes;
    });
    for (; end % kPanelWidth != 0; end += kLanes) put(end, Words{});
  }
}

WEFT_LOOP void pairNeighbours(const float* in, int64_t n, float* out) {
#ifdef __AVX512BF16__
  // This flushes denormals, as the product would.
  for (; n >= 2 * kLanes; n -= 2 * kLanes, in += 2 * kLanes, out += kLanes)
    store(out, _mm512_cvtne2ps_pbh(load(in + kLanes), load(in)));
#endif
  forEachStep(n, [=](auto step) {
    const Halves halves = narrowedBFloat16(step.get(in));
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
