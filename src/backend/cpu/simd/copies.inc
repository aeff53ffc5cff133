// Copies between two layouts.

constexpr int64_t kCacheLine = 16;

// Eight rows of four become four rows of eight. No shuffle crosses the halves of a register.
void transposeOctets(const float* in, int64_t inStride, float* out, int64_t outStride) {
  const auto rowPair = [=](int row) {
    return joined(load<Quad>(in + row * inStride), load<Quad>(in + (row + 4) * inStride));
  };
  const Octet r0 = rowPair(0), r1 = rowPair(1), r2 = rowPair(2), r3 = rowPair(3);
  const Octet left01 = shuffle<0, 8, 1, 9, 4, 12, 5, 13>(r0, r1);
  const Octet right01 = shuffle<2, 10, 3, 11, 6, 14, 7, 15>(r0, r1);
  const Octet left23 = shuffle<0, 8, 1, 9, 4, 12, 5, 13>(r2, r3);
  const Octet right23 = shuffle<2, 10, 3, 11, 6, 14, 7, 15>(r2, r3);
  store(out, shuffle<0, 1, 8, 9, 4, 5, 12, 13>(left01, left23));
  store(out + outStride, shuffle<2, 3, 10, 11, 6, 7, 14, 15>(left01, left23));
  store(out + 2 * outStride, shuffle<0, 1, 8, 9, 4, 5, 12, 13>(right01, right23));
  store(out + 3 * outStride, shuffle<2, 3, 10, 11, 6, 7, 14, 15>(right01, right23));
}

#ifdef __AVX512F__
// Each cache line is read or written at once, so rows that meet in the cache's sets do no harm.
// Four rounds of interleaving the upper rows with the lower ones make the transpose.
void transposeLines(const float* in, int64_t inStride, float* out, int64_t outStride) {
  Vec rows[kLanes], next[kLanes];
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) {
    __builtin_prefetch(in + (i + kLanes) * inStride, 0, 2);
    rows[i] = load(in + i * inStride);
  }
#pragma GCC unroll 4
  for (int round = 0; round < 4; ++round) {
#pragma GCC unroll 8
    for (int i = 0; i < kLanes; i += 2) {
      const Vec a = rows[i / 2], b = rows[(i + kLanes) / 2];
      next[i] = shuffle<0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23>(a, b);
      next[i + 1] = shuffle<8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31>(a, b);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) rows[i] = next[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) store(out + i * outStride, rows[i]);
}
#endif

// One element at a time, with the longer axis in the inner loop.
[[gnu::noinline]] void copyElements(BlockCopy b) {
  if (b.rows > b.columns) {
    b = {b.columns, b.rows,           b.from,        b.fromColumnStride, b.fromRowStride,
         b.to,      b.toColumnStride, b.toRowStride, b.accumulate};
  }
  const auto forEachElement = [&](const auto& move) {
    for (int64_t i = 0; i < b.rows; ++i) {
      const float* from = b.from + i * b.fromRowStride;
      float* to = b.to + i * b.toRowStride;
#pragma GCC unroll 4
      for (int64_t j = 0; j < b.columns; ++j)
        move(to + j * b.toColumnStride, from + j * b.fromColumnStride);
    }
  };
  if (b.accumulate) return forEachElement([](float* to, const float* from) { *to += *from; });
  forEachElement([](float* to, const float* from) { store(to, load<uint32_t>(from)); });
}

// The rows are read in runs too short for the hardware's prefetcher, so it asks for the next ones.
WEFT_LOOP void transpose(const float* in, int64_t inStride, int64_t rows, int64_t columns,
                         float* out, int64_t outStride) {
  // At a ragged edge, the last block overlaps the one before.
  const auto forEachBlock = [=](int64_t height, int64_t width, const auto& body) {
    for (int64_t top = 0; top < rows; top += height) {
      for (int64_t left = 0; left < columns; left += width)
        body(smaller(top, rows - height), smaller(left, columns - width));
    }
  };
#ifdef __AVX512F__
  if (rows >= kLanes && columns >= kLanes) {
    return forEachBlock(kLanes, kLanes, [=](int64_t i, int64_t j) {
      transposeLines(in + i * inStride + j, inStride, out + j * outStride + i, outStride);
    });
  }
#endif
  if (rows < 8 || columns < 4)
    return copyElements({rows, columns, in, inStride, 1, out, 1, outStride, false});
  forEachBlock(8, 4, [=](int64_t i, int64_t j) {
    const float* ahead = in + (i + 8 + j % kCacheLine / 2) * inStride + (j & -kCacheLine);
    __builtin_prefetch(ahead, 0, 2);
    __builtin_prefetch(ahead + inStride, 0, 2);
    transposeOctets(in + i * inStride + j, inStride, out + j * outStride + i, outStride);
  });
}

WEFT_LOOP void copyBlock(const BlockCopy& shared) {
  BlockCopy b = shared;
  const auto copyRows = [&](const auto& read) {
    for (; b.rows > 0; --b.rows, b.from += b.fromRowStride, b.to += b.toRowStride) {
      forEachStep(b.columns, [&](auto step) {
        step.put(b.to, b.accumulate ? step.get(b.to) + read(step) : read(step));
      });
    }
  };
  const bool doublesEach = b.columns == 2 && b.fromColumnStride == 0 && b.fromRowStride == 1 &&
                           b.toColumnStride == 1 && b.toRowStride == 2 && !b.accumulate;
  for (; doublesEach && b.rows >= 4; b.rows -= 4, b.from += 4, b.to += 8) {
    const Quad four = load<Quad>(b.from);
    store(b.to, joined(shuffle<0, 0, 1, 1>(four, four), shuffle<2, 2, 3, 3>(four, four)));
  }
  if (b.columns < 4 || b.toColumnStride != 1) return copyElements(b);
  if (b.fromColumnStride == 1) return copyRows([&](auto step) { return step.get(b.from); });
  if (b.fromColumnStride == 0) return copyRows([&](auto) { return splatBits(b.from); });
  copyElements(b);
}
