// Arrays of 16-bit floats to and from float32. AVX-512's conversion to bfloat16 is of no use for
// stored values: it flushes denormals, which a cast keeps.

/// Unlike a weight, a value that is too large becomes infinite.
Halves narrowedFloat16(Vec x) {
  constexpr float kRoundsToInfinity = 65520;
  // Infinity's bits follow those of the largest number.
  return narrowed(x) + __builtin_convertvector((abs(x) >= kRoundsToInfinity) & 1, Halves);
}

template <Vec (*widen)(Halves)>
WEFT_LOOP void widenAll(const uint16_t* in, int64_t n, float* out) {
  forEachStep(n, [=](auto step) { step.put(out, widen(step.getHalves(in))); });
}

template <Halves (*narrow)(Vec), Vec (*widen)(Halves)>
WEFT_LOOP void narrowAll(const float* in, int64_t n, uint16_t* out, float* rounded) {
  forEachStep(n, [=](auto step) {
    const Halves halves = narrow(step.get(in));
    if (out) step.putHalves(out, halves);
    if (rounded) step.put(rounded, widen(halves));
  });
}
