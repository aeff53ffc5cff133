// Softmax and norms along rows.

// May pass over a NaN, which the exponentials that follow spread all the same.
Vec highestOfEachLane(const float* in, int64_t n) {
  Vec highest = splat(-kInfinity);
  int64_t at = 0;
  for (; at + 4 * kLanes <= n; at += 4 * kLanes) {
    const auto pair = [=](int i) {
      return higher(load(in + at + i * kLanes), load(in + at + (i + 1) * kLanes));
    };
    highest = higher(higher(pair(0), pair(2)), highest);
  }
  forEachStep(n - at, [&](auto step) {
    highest = higher(step.padded(step.get(in + at), -kInfinity), highest);
  });
  return highest;
}

float highestOf(const float* in, int64_t n) { return highestLane(highestOfEachLane(in, n)); }

// The k-th highest of the lanes' maxima.
WEFT_LOOP float boundOnBest(const float* in, int64_t n, int k) {
  const Vec highest = highestOfEachLane(in, n);
  Ints reaching{};
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) reaching -= splat(highest[i]) >= highest;
  return highestLane(reaching >= k ? highest : splat(-kInfinity));
}

// In a sum whose largest term is 1, the exponential can do with fewer steps than `exp`: it is good
// to 3e-7 of that 1. The polynomial is a least-squares fit of 2^f within a half of 0.
Vec ontoSumOfExponentials(Vec shifted, Vec sum) {
  constexpr float kLog2E = 1.44269504f;
  constexpr float kRounder = kIntegerRounder + 127;  // leaves the biased exponent in the low bits
  const Vec x = higher(splat(-88), shifted);
  const Vec rounded = fma(x, splat(kLog2E), splat(kRounder));
  const Vec rest = polynomial(fma(x, splat(kLog2E), kRounder - rounded), 1, 0.693146884f,
                              0.24022238f, 0.0555089302f, 0.00967170764f, 0.00132186769f);
  return fma(fromBits(bitsOf(rounded) << 23), rest, sum);
}

template <int rows>
void shiftedSumsOf(const float* in, int64_t stride, int64_t n, ShiftedSum* out) {
  const auto forEachRow = [](const auto& body) {
#pragma GCC unroll 4
    for (int i = 0; i < rows; ++i) body(i);
  };
  Vec shifts[rows], totals[rows];
  forEachRow([&](int i) {
    const float highest = out[i].highest = highestOf(in + i * stride, n);
    shifts[i] = splat(highest == -kInfinity ? 0 : highest);
    totals[i] = Vec{};
  });
  forEachStep(n, [&](auto step) {
    forEachRow([&](int i) {
      const Vec x = step.padded(step.get(in + i * stride), -kInfinity);
      totals[i] = ontoSumOfExponentials(x - shifts[i], totals[i]);
    });
  });
  forEachRow([&](int i) { out[i].sum = sumOfLanes(totals[i]); });
}

// Several rows go together, so that their latencies overlap.
WEFT_LOOP void shiftedSums(const float* in, int64_t rows, int64_t stride, int64_t n,
                           ShiftedSum* out) {
  constexpr int kTogether = 4;
  int64_t row = 0;
  for (; row + kTogether <= rows; row += kTogether)
    shiftedSumsOf<kTogether>(in + row * stride, stride, n, out + row);
  for (; row < rows; ++row) shiftedSumsOf<1>(in + row * stride, stride, n, out + row);
}

WEFT_LOOP RowStatistics rowStatistics(const float* in, int64_t n) {
  const float highest = highestOf(in, n);
  Vec sum{};
  const float shiftedSum = sumOver(n, [&](auto step) {
    const Vec x = step.get(in);
    sum += x;
    return exp(x - highest);
  });
  return {highest, __builtin_logf(shiftedSum), sumOfLanes(sum)};
}

WEFT_LOOP void softmax(const float* in, int64_t n, float* out) {
  const float highest = highestOf(in, n);
  const float factor = 1 / sumOver(n, [=](auto step) {
                         const Vec weight = exp(step.get(in) - highest);
                         step.put(out, weight);
                         return weight;
                       });
  forEachStep(n, [=](auto step) { step.put(out, step.get(out) * factor); });
}

WEFT_LOOP void logSoftmax(const float* in, int64_t n, float* out) {
  const RowStatistics row = rowStatistics(in, n);
  forEachStep(n,
              [=](auto step) { step.put(out, step.get(in) - row.highest - row.logOfShiftedSum); });
}

Vec productOrZero(Vec a, Vec b) { return (a == 0 || b == 0) ? 0 : a * b; }

WEFT_LOOP void softmaxGrad(const float* dy, const float* y, int64_t n, float* out) {
  const float expected =
      sumOver(n, [=](auto step) { return productOrZero(step.get(dy), step.get(y)); });
  forEachStep(
      n, [=](auto step) { step.put(out, productOrZero(step.get(y), step.get(dy) - expected)); });
}

WEFT_LOOP void logSoftmaxGrad(const float* dy, const float* y, int64_t n, float* out) {
  const float total = sumOver(n, [=](auto step) { return step.get(dy); });
  forEachStep(n, [=](auto step) {
    step.put(out, step.get(dy) - productOrZero(exp(step.get(y)), splat(total)));
  });
}

WEFT_LOOP void scaledSoftmax(const float* in, int64_t n, RowStatistics row, float factor,
                             float floor, float* out) {
  forEachStep(n, [=](auto step) {
    step.put(out, factor * (exp(step.get(in) - row.highest - row.logOfShiftedSum) - floor));
  });
}

struct Moments {
  float mean;
  float inverseDeviation;
};

float meanOf(const NormRow& row) {
  if (!row.centered || row.n == 0) return 0;
  const float origin = row.x[0];  // makes the mean of a constant row exact
  const float sum = sumOver(row.n, [&](auto step) { return step.get(row.x) - origin; });
  return origin + sum / static_cast<float>(row.n);
}

// A second pass: the mean of squares less the squared mean would cancel.
float inverseDeviationOf(const NormRow& row, float mean) {
  const float squares = sumOver(row.n, [&](auto step) {
    const Vec deviation = step.get(row.x) - mean;
    return deviation * deviation;
  });
  return 1 / __builtin_sqrtf(squares / static_cast<float>(row.n) + row.eps);
}

Moments momentsOf(const NormRow& row) {
  const float mean = meanOf(row);
  return {mean, inverseDeviationOf(row, mean)};
}

// Each pass waits for the one before, so it goes through several rows, whose latencies overlap.
WEFT_LOOP void norm(const NormRow& first, int64_t rows, const float* beta, float* out) {
  constexpr int64_t kTogether = 4;
  NormRow row = first;
  for (const float* x = row.x; rows > 0; rows -= kTogether, x += kTogether * row.n) {
    const auto forEachRow = [&](const auto& body) {
      row.x = x;
      for (int64_t i = 0; i < smaller(rows, kTogether); ++i, row.x += row.n) body(i);
    };
    float means[kTogether], factors[kTogether];
    forEachRow([&](int64_t i) { means[i] = meanOf(row); });
    forEachRow([&](int64_t i) { factors[i] = inverseDeviationOf(row, means[i]); });
    forEachRow([&](int64_t i) {
      forEachStep(row.n, [&, mean = means[i], factor = factors[i]](auto step) {
        step.put(out, fma((step.get(row.x) - mean) * factor, step.get(row.gamma), step.get(beta)));
      });
      out += row.n;
    });
  }
}

WEFT_LOOP void normGrad(const NormRow& shared, const float* dy, float* dx) {
  const NormRow row = shared;
  const Moments moments = momentsOf(row);
  const auto normalized = [=](auto step) {
    return (step.get(row.x) - moments.mean) * moments.inverseDeviation;
  };
  Vec shifts{};
  const float stretches = sumOver(row.n, [&](auto step) {
    const Vec scaled = step.get(dy) * step.get(row.gamma);
    shifts += scaled;
    return scaled * normalized(step);
  });
  const float shift = row.centered ? sumOfLanes(shifts) / static_cast<float>(row.n) : 0;
  const float stretch = stretches / static_cast<float>(row.n);
  forEachStep(row.n, [=](auto step) {
    const Vec scaled = step.get(dy) * step.get(row.gamma);
    step.put(dx, (scaled - shift - normalized(step) * stretch) * moments.inverseDeviation);
  });
}
