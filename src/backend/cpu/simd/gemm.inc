// Packing and the micro-kernel. Every tile shape sums an element as one chain of multiply-adds in
// the order of k, so that a row's result does not depend on how many rows there are.

constexpr int64_t kPanelWidth = int64_t{kPanelVectors} * kLanes;

// Operands are packed at their first touch, in runs too short for the hardware's prefetcher. So
// the packing routines ask for the rows that they will read next.

// A few rows at a time, so that both the reads and the writes run along memory.
constexpr int64_t kPackedTogether = 4;

WEFT_LOOP void packStrips(const float* a, int64_t depthStride, int64_t m, int64_t k, float* out,
                          int64_t stripStride) {
  for (int64_t top = 0; top < k; top += kPackedTogether) {
    const int64_t depth = smaller(kPackedTogether, k - top);
    float* strip = out + top * kTileRows;
    for (int64_t i = 0; i < m; i += kTileRows, strip += stripStride) {
      const float* from = a + top * depthStride + i;
#pragma GCC unroll 4
      for (int64_t p = 0; p < depth; ++p, from += depthStride) {
        __builtin_prefetch(from + 2 * kPackedTogether * depthStride, 0, 2);
        if (i + 8 <= m) {
          store(strip + p * kTileRows, load<Octet>(from));  // the next store mends the excess
        } else {
          for (int64_t r = 0; r < smaller(kTileRows, m - i); ++r)
            strip[p * kTileRows + r] = from[r];
        }
      }
    }
  }
}

WEFT_LOOP void packPanels(Matrix b, int64_t k, int64_t n, float* out) {
  const auto* data = static_cast<const float*>(b.data);
  const int64_t whole = n / kPanelWidth * kPanelWidth;
  if (whole < n) fill(out + whole * k, 0, k * kPanelWidth);
  if (b.columnStride != 1) {
    for (int64_t j = 0; j < n; j += kPanelWidth) {
      transpose(data + j * b.columnStride, b.columnStride, smaller(kPanelWidth, n - j), k,
                out + j * k, kPanelWidth);
    }
    return;
  }
  for (int64_t top = 0; top < k; top += kPackedTogether) {
    for (int64_t j = 0; j < n; j += kPanelWidth) {
      for (int64_t p = top; p < smaller(top + kPackedTogether, k); ++p) {
        const float* from = data + p * b.rowStride + j;
        float* to = out + j * k + p * kPanelWidth;
        if (j < whole) {
#pragma GCC unroll 4
          for (int at = 0; at < kPanelWidth; at += kLanes) {
            if (at % kCacheLine == 0)
              __builtin_prefetch(from + 2 * kPackedTogether * b.rowStride + at, 0, 2);
            store(to + at, load(from + at));
          }
        } else {
          forEachStep(n - j, [=](auto step) { step.put(to, step.get(from)); });
        }
      }
    }
  }
}

template <class Step>
void finishVector(const ProductOutput& out, float* row, Step step, Vec sum) {
  Vec value = sum * out.alpha;
  if (out.bias) value += step.get(out.bias);
  if (out.accumulate) value += step.get(row);
  step.put(row, value);
}

[[gnu::noinline]] void finishRaggedTile(const ProductOutput& out, float* c, int rows, int vectors,
                                        int64_t column, const Vec* sums) {
  for (int r = 0; r < rows; ++r) {
    for (int64_t v = 0, at = column; v < vectors && at < out.n; ++v, at += kLanes) {
      float* row = c + r * out.rowStride;
      if (at + kLanes <= out.n) {
        finishVector(out, row, WholeStep{at}, sums[r * vectors + v]);
      } else {
        finishVector(out, row, TailStep{at, static_cast<int>(out.n - at)}, sums[r * vectors + v]);
      }
    }
  }
}

/// `out` is the tile's own copy of `shared`. Neither it nor `sums` may get an address.
template <int rows, int vectors>
void finishTile(const ProductOutput& shared, const ProductOutput& out, float* c, int64_t column,
                Vec* sums) {
  if (column + vectors * kLanes > out.n) {
    Vec spilled[rows * vectors];
#pragma GCC unroll 24
    for (int i = 0; i < rows * vectors; ++i) spilled[i] = sums[i];
    return finishRaggedTile(shared, c, rows, vectors, column, spilled);
  }
  const auto forEachSum = [&](const auto& body) {
#pragma GCC unroll 24
    for (int i = 0; i < rows * vectors; ++i)
      body(sums[i], c + i / vectors * out.rowStride, column + i % vectors * kLanes);
  };
  if (out.alpha != 1) forEachSum([&](Vec& sum, float*, int64_t) { sum *= out.alpha; });
  if (out.bias) forEachSum([&](Vec& sum, float*, int64_t at) { sum += load(out.bias + at); });
  if (out.accumulate) forEachSum([](Vec& sum, float* row, int64_t at) { sum += load(row + at); });
  forEachSum([](Vec& sum, float* row, int64_t at) { store(row + at, sum); });
}

using MultiplyAdd = Vec (*)(Vec, Vec, Vec);

// The accumulators stay in registers only if every loop over them is fully unrolled.
template <MultiplyAdd multiplyAdd, int rows, int vectors>
WEFT_LOOP [[gnu::noinline]] void multiplyTile(const GemmBlock& shared, const float* a, float* c,
                                              int64_t column) {
  const GemmBlock block = shared;  // stores to c could otherwise alias its fields
  const float* b =
      block.panels + column / kPanelWidth * kPanelWidth * block.k + column % kPanelWidth;
  const int64_t panelStride = block.k * kPanelWidth;
  Vec sums[rows * vectors];
#pragma GCC unroll 24
  for (Vec& sum : sums) sum = Vec{};
#pragma GCC unroll 6
  for (int r = 0; r < rows; ++r) __builtin_prefetch(c + r * block.out.rowStride + column);

  const auto accumulate = [&](int64_t rowStride, int64_t depthStride) {
#pragma GCC unroll 4
    for (const float* end = b + panelStride; b != end; a += depthStride, b += kPanelWidth) {
      Vec weights[vectors];
#pragma GCC unroll 8
      for (int v = 0; v < vectors; ++v) {
        weights[v] = load(b + v / kPanelVectors * panelStride + v % kPanelVectors * kLanes);
      }
#pragma GCC unroll 6
      for (int r = 0; r < rows; ++r) {
        const Vec factor = splatBits(a + r * rowStride);
#pragma GCC unroll 8
        for (int v = 0; v < vectors; ++v) {
          sums[r * vectors + v] = multiplyAdd(factor, weights[v], sums[r * vectors + v]);
        }
      }
    }
  };
  // Constant strides save instructions, which counts when a core runs two threads.
  constexpr bool isCommon = rows == kTileRows && vectors == kPanelVectors;
  if (isCommon && block.aDepthStride == 1) {
    accumulate(block.aRowStride, 1);
  } else if (isCommon && block.aDepthStride == kTileRows && block.aRowStride == 1) {
    accumulate(1, kTileRows);
  } else {
    accumulate(block.aRowStride, block.aDepthStride);
  }

  finishTile<rows, vectors>(shared.out, block.out, c, column, sums);
}

template <MultiplyAdd multiplyAdd, int rows>
void multiplyStrip(const GemmBlock& block, const float* a, float* c) {
  int64_t column = 0;
  // Few rows span several panels: it takes eight sums in flight to hide their latency.
  constexpr int kWide = 8 / rows / kPanelVectors * kPanelVectors;
  if constexpr (kWide > kPanelVectors) {
    for (; column + kWide * kLanes <= block.out.n; column += kWide * kLanes) {
      multiplyTile<multiplyAdd, rows, kWide>(block, a, c, column);
    }
  }
  // Whole strips are the common ones, and get a tile for each width of what is left.
  constexpr int kWidestRest = rows == kTileRows ? kPanelVectors - 1 : kPanelVectors / 2;
  for (; block.out.n - column > kWidestRest * kLanes; column += kPanelWidth)
    multiplyTile<multiplyAdd, rows, kPanelVectors>(block, a, c, column);
  const int64_t rest = block.out.n - column;
  if (rest <= 0) return;
  if constexpr (kWidestRest > 2) {
    if (rest > 2 * kLanes) return multiplyTile<multiplyAdd, rows, 3>(block, a, c, column);
  }
  if constexpr (kWidestRest > 1) {
    if (rest > kLanes) return multiplyTile<multiplyAdd, rows, 2>(block, a, c, column);
  }
  multiplyTile<multiplyAdd, rows, 1>(block, a, c, column);
}

// A strip of A stays in L1 while the panels stream past it from L2.
template <MultiplyAdd f>
void multiply(const GemmBlock& block) {
  static constexpr void (*kStrips[kTileRows])(const GemmBlock&, const float*, float*) = {
      multiplyStrip<f, 1>, multiplyStrip<f, 2>, multiplyStrip<f, 3>,
      multiplyStrip<f, 4>, multiplyStrip<f, 5>, multiplyStrip<f, 6>};
  for (int64_t row = 0; row < block.m; row += kTileRows) {
    kStrips[smaller(kTileRows, block.m - row) - 1](
        block, block.a + row / kTileRows * block.aStripStride, block.c + row * block.out.rowStride);
  }
}
