// The transforms of Winograd's F(2x2, 3x3) and F(4x4, 3x3). Each is one matrix, applied down and
// across a square of pixels, to all their channels.

void transformData(const Vec (&d)[4], Vec (&out)[4]) {
  out[0] = d[0] - d[2], out[1] = d[1] + d[2], out[2] = d[2] - d[1], out[3] = d[1] - d[3];
}
void transformFilter(const Vec (&g)[3], Vec (&out)[4]) {
  const Vec ends = g[0] + g[2];
  out[0] = g[0], out[1] = (ends + g[1]) * 0.5f, out[2] = (ends - g[1]) * 0.5f, out[3] = g[2];
}
void transformResult(const Vec (&m)[4], Vec (&out)[2]) {
  out[0] = m[0] + m[1] + m[2], out[1] = m[1] - m[2] - m[3];
}

// The transposes of the last two.
void transformResultGrad(const Vec (&dy)[2], Vec (&out)[4]) {
  out[0] = dy[0], out[1] = dy[0] + dy[1], out[2] = dy[0] - dy[1], out[3] = -dy[1];
}
void transformFilterGrad(const Vec (&u)[4], Vec (&out)[3]) {
  const Vec middle = (u[1] + u[2]) * 0.5f;
  out[0] = u[0] + middle, out[1] = (u[1] - u[2]) * 0.5f, out[2] = middle + u[3];
}

// F(4, 3) evaluates at 0, infinity and plus and minus these, which round less than 1 and 2 do.
constexpr float kNear = 0.625f, kFar = 1.5f;
constexpr float kNear2 = kNear * kNear, kFar2 = kFar * kFar;

void transformWideData(const Vec (&d)[6], Vec (&out)[6]) {
  const auto atEnd = [](Vec low, Vec middle, Vec high) {
    return fma(low, splat(kNear2 * kFar2), fma(middle, splat(-kNear2 - kFar2), high));
  };
  const auto atPair = [&](float point, float otherSquared, Vec* pair) {
    const Vec even = fma(d[2], splat(-otherSquared), d[4]);
    const Vec odd = fma(d[1], splat(-otherSquared), d[3]);
    pair[0] = fma(odd, splat(point), even), pair[1] = fma(odd, splat(-point), even);
  };
  out[0] = atEnd(d[0], d[2], d[4]), out[5] = atEnd(d[1], d[3], d[5]);
  atPair(kNear, kFar2, out + 1);
  atPair(kFar, kNear2, out + 3);
}
void transformWideFilter(const Vec (&g)[3], Vec (&out)[6]) {
  const auto atPair = [&](float point, float divisor, Vec* pair) {
    const Vec even = fma(g[2], splat(point * point), g[0]);
    pair[0] = fma(g[1], splat(point), even) / divisor;
    pair[1] = fma(g[1], splat(-point), even) / divisor;
  };
  out[0] = g[0] / (kNear2 * kFar2), out[5] = g[2];
  atPair(kNear, 2 * kNear2 * (kNear2 - kFar2), out + 1);
  atPair(kFar, 2 * kFar2 * (kFar2 - kNear2), out + 3);
}
void transformWideResult(const Vec (&m)[6], Vec (&out)[4]) {
  const Vec nearEven = m[1] + m[2], nearOdd = m[1] - m[2];
  const Vec farEven = m[3] + m[4], farOdd = m[3] - m[4];
  out[0] = m[0] + nearEven + farEven;
  out[1] = fma(nearOdd, splat(kNear), farOdd * kFar);
  out[2] = fma(nearEven, splat(kNear2), farEven * kFar2);
  out[3] = fma(nearOdd, splat(kNear2 * kNear), fma(farOdd, splat(kFar2 * kFar), m[5]));
}

template <int from, int to, void (*transform)(const Vec (&)[from], Vec (&)[to])>
WEFT_LOOP void transformSquare(const float* const* in, float* const* out, int64_t n) {
  forEachStep(n, [=](auto step) {
    Vec rows[from][to];
    Vec line[from];
#pragma GCC unroll 6
    for (int i = 0; i < from; ++i) {
#pragma GCC unroll 6
      for (int j = 0; j < from; ++j) line[j] = step.get(in[i * from + j]);
      transform(line, rows[i]);
    }
#pragma GCC unroll 6
    for (int j = 0; j < to; ++j) {
      Vec column[to];
#pragma GCC unroll 6
      for (int i = 0; i < from; ++i) line[i] = rows[i][j];
      transform(line, column);
#pragma GCC unroll 6
      for (int i = 0; i < to; ++i) step.put(out[i * to + j], column[i]);
    }
  });
}
