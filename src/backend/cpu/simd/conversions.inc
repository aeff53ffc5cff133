// Arrays of 16-bit floats to and from float32.

/// Unlike a weight, a value that is too large becomes infinite.
Halves narrowedFloat16(Vec x) {
  constexpr float kRoundsToInfinity = 65520;
  // Infinity's bits follow those of the largest number.
  return narrowed(x) + __builtin_convertvector((abs(x) >= kRoundsToInfinity) & 1, Halves);
}

template <Vec (*widen)(Halves)>
WEFT_LOOP void widenAll(const uint16_t* in, int64_t n, float* out) {
  forEachStepUnrolled(n, [=](auto step) { step.put(out, widen(step.getHalves(in))); });
}

template <Halves (*narrow)(Vec), Vec (*widen)(Halves)>
WEFT_LOOP void narrowAll(const float* in, int64_t n, uint16_t* out, float* rounded) {
  if (!out)
    return forEachStepUnrolled(n,
                               [=](auto step) { step.put(rounded, widen(narrow(step.get(in)))); });
  forEachStepUnrolled(n, [=](auto step) {
    const Halves halves = narrow(step.get(in));
    step.putHalves(out, halves);
    step.put(rounded, widen(halves));
  });
}
