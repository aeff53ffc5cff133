// Softmax, norms and single-query attention, one row at a time.

// May pass over a NaN, which the exponentials that follow spread all the same.
float highestOf(const float* in, int64_t n) {
  Vec highest = splat(-kInfinity);
  forEachStep(n,
              [&](auto step) { highest = higher(step.padded(step.get(in), -kInfinity), highest); });
  return combineLanes(highest, [](Quad a, Quad b) { return a > b ? a : b; });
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

WEFT_LOOP void softmaxGrad(const float* dy, const float* y, int64_t n, float* out) {
  const float expected = sumOver(n, [=](auto step) { return step.get(dy) * step.get(y); });
  forEachStep(n, [=](auto step) { step.put(out, step.get(y) * (step.get(dy) - expected)); });
}

WEFT_LOOP void logSoftmaxGrad(const float* dy, const float* y, int64_t n, float* out) {
  const float total = sumOver(n, [=](auto step) { return step.get(dy); });
  forEachStep(n, [=](auto step) { step.put(out, step.get(dy) - exp(step.get(y)) * total); });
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

// Two passes: the mean of squares less the squared mean would cancel.
Moments momentsOf(const NormRow& row) {
  const auto n = static_cast<float>(row.n);
  float mean = 0;
  if (row.centered && row.n > 0) {
    const float origin = row.x[0];  // makes the mean of a constant row exact
    mean = origin + sumOver(row.n, [&](auto step) { return step.get(row.x) - origin; }) / n;
  }
  const float squares = sumOver(row.n, [&](auto step) {
    const Vec deviation = step.get(row.x) - mean;
    return deviation * deviation;
  });
  return {mean, 1 / __builtin_sqrtf(squares / n + row.eps)};
}

WEFT_LOOP void norm(const NormRow& shared, const float* beta, float* out) {
  const NormRow row = shared;
  const Moments moments = momentsOf(row);
  forEachStep(row.n, [=](auto step) {
    const Vec normalized = (step.get(row.x) - moments.mean) * moments.inverseDeviation;
    step.put(out, fma(normalized, step.get(row.gamma), step.get(beta)));
  });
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

const float* rowOf(const RowList& rows, int64_t j) {
  return rows.matrix + (rows.numbers ? rows.numbers[j] : j) * rows.rowStride;
}

WEFT_LOOP void dotRows(const RowList& shared, const float* vector, float scale, float* out) {
  const RowList rows = shared;
  for (int64_t j = 0; j < rows.count; ++j) {
    const float* row = rowOf(rows, j);
    Vec total{};
    forEachStep(rows.width,
                [&](auto step) { total = fma(step.get(row), step.get(vector), total); });
    out[j] = scale * sumOfLanes(total);
  }
}

WEFT_LOOP void mixRows(const RowList& shared, const float* weights, float* out) {
  const RowList rows = shared;
  forEachStep(rows.width, [=](auto step) {
    Vec total{};
    for (int64_t j = 0; j < rows.count; ++j)
      total = fma(splat(weights[j]), step.get(rowOf(rows, j)), total);
    step.put(out, total);
  });
}
