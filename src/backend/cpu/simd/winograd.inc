// The transforms of Winograd's F(2x2, 3x3). Each is one matrix, applied down and across a square of
// pixels, to all their channels.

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

template <int from, int to, void (*transform)(const Vec (&)[from], Vec (&)[to])>
WEFT_LOOP void transformSquare(const float* const* in, float* const* out, int64_t n) {
  forEachStep(n, [=](auto step) {
    Vec rows[from][to];
    Vec line[from];
#pragma GCC unroll 4
    for (int i = 0; i < from; ++i) {
#pragma GCC unroll 4
      for (int j = 0; j < from; ++j) line[j] = step.get(in[i * from + j]);
      transform(line, rows[i]);
    }
#pragma GCC unroll 4
    for (int j = 0; j < to; ++j) {
      Vec column[to];
#pragma GCC unroll 4
      for (int i = 0; i < from; ++i) line[i] = rows[i][j];
      transform(line, column);
#pragma GCC unroll 4
      for (int i = 0; i < to; ++i) step.put(out[i * to + j], column[i]);
    }
  });
}
