// Packing and products for attention's tiles. A head is narrow, so unlike those of gemm.inc the
// products have tall tiles for few columns, and add to their result where it lies.

int lanesLeft(int64_t at, int64_t end) { return static_cast<int>(smaller(kLanes, end - at)); }

Vec loadLanes(const float* from, int count) {
  return count == kLanes ? load(from) : loadFirst(from, count);
}

void storeLanes(float* to, int count, Vec value) {
  count == kLanes ? store(to, value) : storeFirst(to, count, value);
}

/// Within each `span` of lanes, units of `a` and of `b` in turn, from the span's lower or upper
/// half.
template <int unit, int span, int half, int... lanes>
Vec interleaved(Vec a, Vec b) {
  constexpr int kNext = sizeof...(lanes);
  if constexpr (kNext == kLanes) {
    return shuffle<lanes...>(a, b);
  } else {
    constexpr int kTurn = kNext % span / unit;
    constexpr int kFrom = kNext / span * span + half * span / 2 + kTurn / 2 * unit + kNext % unit;
    return interleaved<unit, span, half, lanes..., kFrom + kTurn % 2 * kLanes>(a, b);
  }
}

// Transposes the units of each span, among rows that are `unit` apart. A round moves one bit of the
// row's number into the lane's, and one the other way.
template <int unit, int span>
void transposeUnits(Vec* rows) {
#pragma GCC unroll 2
  for (int round = unit; round < span; round *= 2) {
    Vec next[kLanes];
#pragma GCC unroll 8
    for (int pair = 0; pair < kLanes / 2; ++pair) {
      const int group = pair / (span / 2) * span, i = pair % (span / 2);
      const int to = group + i / unit * 2 * unit + i % unit;
      next[to] = interleaved<unit, span, 0>(rows[group + i], rows[group + i + span / 2]);
      next[to + unit] = interleaved<unit, span, 1>(rows[group + i], rows[group + i + span / 2]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) rows[i] = next[i];
  }
}

// Within quads and then by quads, since each such shuffle is one instruction on every target.
void transposeVectors(Vec* rows) {
  transposeUnits<1, 4>(rows);
  if constexpr (kLanes > 4) transposeUnits<4, kLanes>(rows);
}

/// Calls `take(column, first row, vector)` for each run of a column's elements, padded with zeros.
template <class Take>
void forEachColumnVector(const float* in, int64_t stride, int64_t rows, int64_t columns,
                         const Take& take) {
  for (int64_t i = 0; i < rows; i += kLanes) {
    for (int64_t j = 0; j < columns; j += kLanes) {
      const int height = lanesLeft(i, rows), width = lanesLeft(j, columns);
      Vec square[kLanes];
#pragma GCC unroll 16
      for (int r = 0; r < kLanes; ++r)
        square[r] = r < height ? loadLanes(in + (i + r) * stride + j, width) : Vec{};
      transposeVectors(square);
#pragma GCC unroll 16
      for (int c = 0; c < kLanes; ++c) {
        if (c < width) take(j + c, i, square[c]);
      }
    }
  }
}

WEFT_LOOP void packHeadColumns(const HeadRows& rows, float* out) {
  for (int64_t i = 0; i < rows.count; ++i) {
    for (int64_t at = 0; at < rows.width; at += kCacheLine)
      __builtin_prefetch(rows.data + i * rows.stride + rows.ahead + at, 0, 2);
  }
  forEachColumnVector(rows.data, rows.stride, rows.count, rows.width,
                      [=](int64_t p, int64_t i, Vec x) { store(out + p * kPanelQueries + i, x); });
}

WEFT_LOOP void packHeadRows(const HeadRows& given, float* out, int64_t outStride) {
  const HeadRows rows = given;  // stores could otherwise alias its fields
  for (int64_t i = 0; i < rows.count; ++i, out += outStride) {
    const float* row = rows.data + (rows.numbers ? rows.numbers[i] : i) * rows.stride;
    forEachStep(rows.width, [=](auto step) {
      __builtin_prefetch(row + rows.ahead + step.at, 0, 2);
      store(out + step.at, step.get(row));
    });
  }
}

// The value is an argument, since for a constant 0 GCC would start a slow memset on each row.
WEFT_LOOP void fillHeadRows(float* rows, float value, int64_t count, int64_t width,
                            int64_t stride) {
  for (int64_t i = 0; i < count; ++i, rows += stride) fill(rows, value, width);
}

// It sums in the order of the products below. Where one key has all the weight, the gradient of its
// score is then exactly 0.
WEFT_LOOP void dotColumns(const float* a, const float* b, int64_t queries, int64_t width,
                          float* out) {
  for (int64_t i = 0; i < queries; i += kLanes) {
    Vec sum{};
    for (int64_t at = i; at < width * kPanelQueries; at += kPanelQueries)
      sum = fma(load(a + at), load(b + at), sum);
    store(out + i, sum);
  }
}

/// `c = scale * a * b + kept * c`. It may read up to 7 rows past those of `a`, and whole vectors of
/// `b`.
struct HeadProduct {
  int64_t m, n, k;
  const float* a;
  int64_t aRowStride, aDepthStride;
  const float* b;
  int64_t bStride;
  float* c;
  int64_t cStride;
  /// Null to overwrite `c`, or else a factor for each row.
  const float* kept;
  int64_t keptStride;
  float scale = 1;
};

template <int rows, int vectors, class Step>
WEFT_LOOP [[gnu::noinline]] void multiplyHeadTile(const HeadProduct& product, int64_t top,
                                                  Step step) {
  const int64_t rowStride = product.aRowStride, depthStride = product.aDepthStride;
  const int64_t bStride = product.bStride, cStride = product.cStride;
  const int64_t height = product.m - top;
  const float* a = product.a + top * rowStride;
  const float* b = product.b + step.at;
  float* c = product.c + top * cStride;
  const float* kept = product.kept;
  if (kept) {
#pragma GCC unroll 24
    for (int i = 0; i < rows * vectors; ++i)
      __builtin_prefetch(c + i / vectors * cStride + step.at + i % vectors * kLanes);
  }

  Vec sums[rows * vectors];
  // With a range here, GCC would call memset and keep the sums in memory.
#pragma GCC unroll 24
  for (int i = 0; i < rows * vectors; ++i) sums[i] = Vec{};
  int64_t left = product.k;
  do {
    Vec right[vectors];
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v) right[v] = load(b + v * kLanes);
#pragma GCC unroll 8
    for (int r = 0; r < rows; ++r) {
      const Vec factor = splatBits(a + r * rowStride);
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v)
        sums[r * vectors + v] = fma(factor, right[v], sums[r * vectors + v]);
    }
    a += depthStride;
    b += bStride;
  } while (--left > 0);

  // The sums stay in registers only if every loop over them is flat and fully unrolled.
  if (const float scale = product.scale; scale != 1) {
#pragma GCC unroll 24
    for (int i = 0; i < rows * vectors; ++i) sums[i] *= scale;
  }
  if (kept) {
    const int64_t keptStride = product.keptStride;
#pragma GCC unroll 24
    for (int i = 0; i < rows * vectors; ++i) {
      const int r = i / vectors;
      if (r >= height) continue;
      float* at = c + r * cStride + i % vectors * kLanes;
      step.put(at, fma(step.get(at), splat(kept[(top + r) * keptStride]), sums[i]));
    }
  } else {
#pragma GCC unroll 24
    for (int i = 0; i < rows * vectors; ++i) {
      if (i / vectors < height) step.put(c + i / vectors * cStride + i % vectors * kLanes, sums[i]);
    }
  }
}

// It takes eight sums in flight to hide their latency.
template <int vectors, class Step>
void multiplyHeadColumns(const HeadProduct& product, Step step) {
  constexpr int kTall = vectors == kPanelVectors ? kTileRows : 8;
  constexpr int kShort = vectors == 1 ? kTall : 4;
  int64_t top = 0;
  for (; product.m - top > kShort; top += kTall)
    multiplyHeadTile<kTall, vectors>(product, top, step);
  if (top < product.m) multiplyHeadTile<kShort, vectors>(product, top, step);
}

[[gnu::noinline]] void multiplyHead(const HeadProduct& product) {
  int64_t at = 0;
  for (; at + kPanelWidth <= product.n; at += kPanelWidth)
    multiplyHeadColumns<kPanelVectors>(product, WholeStep{at});
  if (at + 2 * kLanes <= product.n) {
    multiplyHeadColumns<2>(product, WholeStep{at});
    at += 2 * kLanes;
  }
  forEachStep(product.n - at, [&](auto step) {
    step.at += at;
    multiplyHeadColumns<1>(product, step);
  });
}
