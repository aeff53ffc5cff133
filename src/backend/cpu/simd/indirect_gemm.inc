// The micro-kernel of convolutions. It sums in the order of k, as the one of products does.

template <MultiplyAdd multiplyAdd, int rows, int vectors>
WEFT_LOOP [[gnu::noinline]] void multiplyIndirectTiles(const IndirectBlock& shared,
                                                       int64_t column) {
  const IndirectBlock block = shared;  // stores to c could otherwise alias its fields
  const int lastLanes =
      static_cast<int>(smaller(kLanes, block.n - column - (vectors - 1) * kLanes));
  for (int64_t top = 0; top < block.m; top += rows) {
    // A ragged tile computes its last row again.
    const float* a[rows];
#pragma GCC unroll 8
    for (int r = 0; r < rows; ++r) {
      const int64_t row = smaller(top + r, block.m - 1);
      a[r] = block.a + block.rowOffsets[row];
#pragma GCC unroll 4
      for (int at = 0; at < vectors * kLanes; at += kCacheLine)
        __builtin_prefetch(block.c + block.resultOffsets[row] + column + at);
    }
    Vec sums[rows * vectors];
#pragma GCC unroll 24
    for (Vec& sum : sums) sum = Vec{};

    const float* b = block.b + column / kPanelWidth * block.bPanelStride;
#pragma GCC unroll 2
    for (const int64_t *offset = block.depthOffsets, *end = offset + block.k; offset != end;
         ++offset, b += block.bRowStride) {
      Vec weights[vectors];
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v) weights[v] = load(b + v * kLanes);
#pragma GCC unroll 8
      for (int r = 0; r < rows; ++r) {
        const Vec factor = splatBits(a[r] + *offset);
#pragma GCC unroll 4
        for (int v = 0; v < vectors; ++v)
          sums[r * vectors + v] = multiplyAdd(factor, weights[v], sums[r * vectors + v]);
      }
    }

#pragma GCC unroll 8
    for (int r = 0; r < rows; ++r) {
      if (top + r >= block.m) break;
      float* row = block.c + block.resultOffsets[top + r] + column;
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v) {
        const auto put = [&, sum = sums[r * vectors + v]](auto step) {
          step.put(row, block.accumulate ? sum + step.get(row) : sum);
        };
        if (v + 1 < vectors || lastLanes == kLanes) {
          put(WholeStep{int64_t{v} * kLanes});
        } else {
          put(TailStep{int64_t{v} * kLanes, lastLanes});
        }
      }
    }
  }
}

template <MultiplyAdd f, int vectors = kPanelVectors>
void multiplyIndirectPanel(const IndirectBlock& block, int64_t column) {
  if constexpr (vectors > 1) {
    if (block.n - column <= (vectors - 1) * kLanes)
      return multiplyIndirectPanel<f, vectors - 1>(block, column);
  }
  // It takes eight sums in flight to hide their latency.
  multiplyIndirectTiles<f, vectors == 1 ? 8 : kTileRows, vectors>(block, column);
}

// A wide result is written a few rows at a time, in runs of several panels that stay in the L2
// cache.
template <MultiplyAdd f>
void multiplyIndirect(const IndirectBlock& whole) {
  constexpr int64_t kColumns = 256;
  const int64_t rows = whole.n > kPanelWidth ? 4 * kTileRows : whole.m;
  IndirectBlock block = whole;
  for (int64_t left = 0; left < whole.n; left += kColumns) {
    for (int64_t top = 0; top < whole.m; top += rows) {
      block.m = smaller(rows, whole.m - top);
      block.rowOffsets = whole.rowOffsets + top;
      block.resultOffsets = whole.resultOffsets + top;
      for (int64_t column = left; column < smaller(left + kColumns, whole.n); column += kPanelWidth)
        multiplyIndirectPanel<f>(block, column);
    }
  }
}
