// Packing and the micro-kernel. Every tile shape sums an element as one chain of multiply-adds in
// the order of k, so that a row's result does not depend on how many rows there are.

constexpr int64_t kPanelWidth = int64_t{kPanelVectors} * kLanes;

void transposeQuads(const float* in, int64_t inStride, float* out, int64_t outStride) {
  const Quad r0 = load<Quad>(in);
  const Quad r1 = load<Quad>(in + inStride);
  const Quad r2 = load<Quad>(in + 2 * inStride);
  const Quad r3 = load<Quad>(in + 3 * inStride);
  const Quad left01 = shuffle<0, 4, 1, 5>(r0, r1);
  const Quad right01 = shuffle<2, 6, 3, 7>(r0, r1);
  const Quad left23 = shuffle<0, 4, 1, 5>(r2, r3);
  const Quad right23 = shuffle<2, 6, 3, 7>(r2, r3);
  store(out, shuffle<0, 1, 4, 5>(left01, left23));
  store(out + outStride, shuffle<2, 3, 6, 7>(left01, left23));
  store(out + 2 * outStride, shuffle<0, 1, 4, 5>(right01, right23));
  store(out + 3 * outStride, shuffle<2, 3, 6, 7>(right01, right23));
}

WEFT_LOOP void transpose(const float* in, int64_t inStride, int64_t rows, int64_t columns,
                         float* out, int64_t outStride) {
  for (int64_t i = 0; i < rows; i += 4) {
    int64_t j = 0;
    for (; i + 4 <= rows && j + 4 <= columns; j += 4) {
      transposeQuads(in + i * inStride + j, inStride, out + j * outStride + i, outStride);
    }
    for (; j < columns; ++j) {
      for (int64_t r = i; r < smaller(i + 4, rows); ++r)
        out[j * outStride + r] = in[r * inStride + j];
    }
  }
}

WEFT_LOOP void packPanels(Matrix b, int64_t k, int64_t n, float* out) {
  const int64_t whole = n / kPanelWidth * kPanelWidth;
  if (whole < n) fill(out + whole * k, 0, k * kPanelWidth);
  if (b.columnStride != 1) {
    for (int64_t j = 0; j < n; j += kPanelWidth) {
      transpose(b.data + j * b.columnStride, b.columnStride, smaller(kPanelWidth, n - j), k,
                out + j * k, kPanelWidth);
    }
    return;
  }
  // A few rows at a time, so that both the reads and the writes run along memory.
  constexpr int64_t kBand = 4;
  for (int64_t top = 0; top < k; top += kBand) {
    for (int64_t j = 0; j < n; j += kPanelWidth) {
      for (int64_t p = top; p < smaller(top + kBand, k); ++p) {
        const float* from = b.data + p * b.rowStride + j;
        float* to = out + j * k + p * kPanelWidth;
        if (j < whole) {
#pragma GCC unroll 4
          for (int v = 0; v < kPanelVectors; ++v) store(to + v * kLanes, load(from + v * kLanes));
        } else {
          forEachStep(n - j, [=](auto step) { step.put(to, step.get(from)); });
        }
      }
    }
  }
}

template <class Step>
void finishVector(const GemmBlock& block, float* row, Step step, Vec sum) {
  Vec value = sum * block.alpha;
  if (block.bias) value += step.get(block.bias);
  if (block.accumulate) value += step.get(row);
  step.put(row, value);
}

[[gnu::noinline]] void finishRaggedTile(const GemmBlock& block, float* c, int rows, int vectors,
                                        int64_t column, const Vec* sums) {
  for (int r = 0; r < rows; ++r) {
    for (int64_t v = 0, at = column; v < vectors && at < block.n; ++v, at += kLanes) {
      float* row = c + r * block.cRowStride;
      if (at + kLanes <= block.n) {
        finishVector(block, row, WholeStep{at}, sums[r * vectors + v]);
      } else {
        finishVector(block, row, TailStep{at, static_cast<int>(block.n - at)},
                     sums[r * vectors + v]);
      }
    }
  }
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
  for (int r = 0; r < rows; ++r) __builtin_prefetch(c + r * block.cRowStride + column);

#pragma GCC unroll 2
  for (int64_t p = 0; p < block.k; ++p, a += block.aDepthStride, b += kPanelWidth) {
    Vec weights[vectors];
#pragma GCC unroll 8
    for (int v = 0; v < vectors; ++v) {
      weights[v] = load(b + v / kPanelVectors * panelStride + v % kPanelVectors * kLanes);
    }
#pragma GCC unroll 6
    for (int r = 0; r < rows; ++r) {
      const Vec factor = splatBits(a + r * block.aRowStride);
#pragma GCC unroll 8
      for (int v = 0; v < vectors; ++v) {
        sums[r * vectors + v] = multiplyAdd(factor, weights[v], sums[r * vectors + v]);
      }
    }
  }

  if (column + vectors * kLanes > block.n) {
    Vec spilled[rows * vectors];
#pragma GCC unroll 24
    for (int i = 0; i < rows * vectors; ++i) spilled[i] = sums[i];
    return finishRaggedTile(shared, c, rows, vectors, column, spilled);
  }
#pragma GCC unroll 24
  for (int i = 0; i < rows * vectors; ++i) {
    finishVector(block, c + i / vectors * block.cRowStride,
                 WholeStep{column + i % vectors * kLanes}, sums[i]);
  }
}

template <MultiplyAdd multiplyAdd, int rows>
void multiplyStrip(const GemmBlock& block, const float* a, float* c) {
  int64_t column = 0;
  // Few rows span several panels: it takes eight sums in flight to hide their latency.
  constexpr int kWide = 8 / rows / kPanelVectors * kPanelVectors;
  if constexpr (kWide > kPanelVectors) {
    for (; column + kWide * kLanes <= block.n; column += kWide * kLanes) {
      multiplyTile<multiplyAdd, rows, kWide>(block, a, c, column);
    }
  }
  for (; block.n - column > kPanelWidth / 2; column += kPanelWidth) {
    multiplyTile<multiplyAdd, rows, kPanelVectors>(block, a, c, column);
  }
  for (; column < block.n; column += kLanes)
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
        block, block.a + row / kTileRows * block.aStripStride, block.c + row * block.cRowStride);
  }
}
