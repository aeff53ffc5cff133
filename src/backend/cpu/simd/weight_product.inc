// Products with constant weights. These come from far away, once, so a panel stays in L1 while the
// strips of A pass it, and meanwhile the next is fetched. Float sums are those of gemm.inc.

/// Where a tile starts, and which memory it asks for at each step.
struct WeightTile {
  const float* a;
  const float* b;
  float* c;
  int64_t column;
  const char* ahead;
  int64_t aheadStep;
};

/// Adds `steps` products at a time in the format's narrow sums, and those in `sums`.
template <class Format, int rows, int panels, int steps>
void sumTile(const WeightBlock& block, WeightTile& tile, int64_t first, int64_t last, auto* sums) {
  constexpr int kVectors = panels * kPanelVectors;
  // One row reads its panels side by side as fast as they come. The CPU follows such streams by
  // itself, and asking for the next panels too only competes with them.
  constexpr bool kFetchesAhead = rows > 1 || panels == 1;
  constexpr int kLines = panels * Format::kRowFloats / kCacheLine;
  const int64_t panelStride = panelFloats<Format>(block.words);
  const float* b = tile.b + first * Format::kRowFloats;
  const auto addStep = [&](const float* a, const auto& add) {
    if constexpr (kFetchesAhead) {
#pragma GCC unroll 8
      for (int i = 0; i < kLines || i == 0; ++i) __builtin_prefetch(tile.ahead + i * 64);
      tile.ahead += tile.aheadStep;
    }
    Vec weights[kVectors];
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v)
      weights[v] = Format::get(b + v / kPanelVectors * panelStride, v % kPanelVectors);
#pragma GCC unroll 6
    for (int r = 0; r < rows; ++r) {
      const Vec factor = splatBits(a + r * block.aRowStride);
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) add(r * kVectors + v, factor, weights[v]);
    }
    b += Format::kRowFloats;
  };

  const float* end = tile.a + last;
  if constexpr (steps == 1) {
#pragma GCC unroll 4
    for (const float* a = tile.a + first; a != end; ++a)
      addStep(a, [&](int i, Vec x, Vec w) { sums[i] = Format::multiplyAdd(x, w, sums[i]); });
  } else {
    for (const float* a = tile.a + first; a != end; a += steps) {
      typename Format::NarrowSum narrow[rows * kVectors];
#pragma GCC unroll 4
      for (int step = 0; step < steps; ++step)
        addStep(a + step, [&](int i, Vec x, Vec w) {
          narrow[i] = Format::multiplyAdd(x, w, step == 0 ? nullptr : &narrow[i]);
        });
#pragma GCC unroll 24
      for (int i = 0; i < rows * kVectors; ++i) sums[i] = Format::widenedOnto(narrow[i], sums[i]);
    }
  }
}

/// Adds a span of two neighbouring vectors of nibbles. `sums` has a panel's for each row.
template <class Format, int rows>
void sumNibbleSpan(const float* span, const float* a, const float* totals, int64_t aRowStride,
                   Ints* sums, const auto& fetchAhead) {
  const auto forEachSum = [&](const auto& weightsOf, const auto& body) {
    const Vec weights[] = {weightsOf(span), weightsOf(span + kLanes)};
#pragma GCC unroll 8
    for (int i = 0; i < 2 * rows; ++i)
      body(i, i / 2 * aRowStride, weights[i % 2], sums[i / 2 * kPanelVectors + i % 2]);
  };
#pragma GCC unroll 4
  for (int g = 0; g < kSpanGroups; ++g) {
    // Either kind of sum fits 16 bits.
    Int8Weights::NarrowSum narrow[2 * rows];
#pragma GCC unroll 4
    for (int word = 0; word < kGroupWords; ++word) {
      fetchAhead(word);
      forEachSum([&](const float* own) { return Format::nibbles(own, g, word); },
                 [&](int i, int64_t row, Vec nibbles, Ints&) {
                   narrow[i] = Int8Weights::multiplyAdd(nibbles,
                                                        splatBits(a + row + g * kGroupWords + word),
                                                        word == 0 ? nullptr : &narrow[i]);
                 });
    }
    forEachSum([&](const float* own) { return Format::spacing(own, g); },
               [&](int i, int64_t, Vec spacing, Ints& sum) {
                 sum = addShortProducts(__builtin_bit_cast(Vec, narrow[i]), spacing, sum);
               });
  }
#pragma GCC unroll 2
  for (int g = 0; g < Format::kTotalWords; ++g) {
    forEachSum([&](const float* own) { return fromPairs(Format::zeros(own, g)); },
               [&](int, int64_t row, Vec zeros, Ints& sum) {
                 sum = addShortProducts(splatBits(totals + row + g), zeros, sum);
               });
  }
}

template <class Format, int rows>
void sumNibbleTile(const WeightBlock& block, WeightTile& tile, int64_t first, int64_t last,
                   Ints* sums) {
  const auto fetchAhead = [&](int wordOfGroup) {
    if constexpr (Format::kSpanWords == kNibbleSpanWords) {
      // Of the weights that two vectors have for one word of activations.
      constexpr int kBytes = 2 * kNibbleSpanWords * kLanes * 4 / kByteSpanWords;
#pragma GCC unroll 2
      for (int at = 0; at < kBytes; at += 64) __builtin_prefetch(tile.ahead + at);
      tile.ahead += kBytes;
      // GCC would issue all of a span's prefetches at once, and the sums would wait behind them.
      asm volatile("" : "+r"(tile.ahead) : : "memory");
    } else if (wordOfGroup == 0) {
      // A decoded panel's strips share the fetching.
      __builtin_prefetch(tile.ahead);
      tile.ahead += tile.aheadStep * 2 * kGroupWords / kPanelVectors;
    }
  };
  for (int64_t word = first; word != last; word += kByteSpanWords) {
    const int64_t number = static_cast<uint64_t>(word) / kByteSpanWords;
    const float* span = tile.b + number * Format::kSpanWords * kPanelWidth;
    const float* totals = tile.a + totalsOf<Format>(block.words) + number * Format::kTotalWords;
#pragma GCC unroll 4
    for (int v = 0; v < kPanelVectors; v += 2) {
      sumNibbleSpan<Format, rows>(span + v * kLanes, tile.a + word, totals, block.aRowStride,
                                  sums + v, fetchAhead);
    }
  }
}

template <class Format, int rows, int panels, int steps>
void multiplyWeightTile(const WeightBlock& shared, const WeightBlock& block, WeightTile& tile) {
  constexpr int kVectors = panels * kPanelVectors;
  const auto ofRow = [&](int i, int64_t which) {
    return splatBits(tile.a + i / kVectors * block.aRowStride + block.words + which);
  };
  const auto ofColumn = [&](int i, int64_t which) {
    const float* panel = tile.b + i % kVectors / kPanelVectors * panelFloats<Format>(block.words);
    return load(panel + (weightRowsOf<Format>(block.words) + which) * kPanelWidth +
                i % kPanelVectors * kLanes);
  };
  const auto forEachSum = [](const auto& body) {
#pragma GCC unroll 24
    for (int i = 0; i < rows * kVectors; ++i) body(i);
  };
  Vec values[rows * kVectors];
  if constexpr (kIsInteger<Format>) {
    // The sums fill the registers, so earlier runs wait in memory. A lone run never goes there.
    Vec earlier[rows * kVectors];
    for (int64_t run = 0, first = 0;; ++run, first += Format::kRunWords) {
      Ints sums[rows * kVectors];
      forEachSum([&](int i) {
        Words start = kAreNibbles<Format> ? Words{} : bitsOf(ofRow(i, kRowZero + 2 * run));
        if constexpr (!kIsSpanned<Format>) start *= bitsOf(ofColumn(i, kColumnSums + run));
        sums[i] = __builtin_bit_cast(Ints, start);
      });
      const int64_t last = smaller(first + Format::kRunWords, block.words);
      if constexpr (kAreNibbles<Format>) {
        sumNibbleTile<Format, rows>(block, tile, first, last, sums);
      } else {
        sumTile<Format, rows, panels, steps>(block, tile, first, last, sums);
      }
      const auto step = [&](int i) { return ofRow(i, kRowStep + 2 * run); };
      forEachSum([&](int i) { values[i] = __builtin_convertvector(sums[i], Vec); });
      if (run == 0) {
        forEachSum([&](int i) { values[i] *= step(i); });
      } else {
        forEachSum([&](int i) { values[i] = fma(values[i], step(i), earlier[i]); });
      }
      if (first + Format::kRunWords >= block.words) break;
      forEachSum([&](int i) { earlier[i] = values[i]; });
    }
    forEachSum([&](int i) {
      Vec offset = ofRow(i, kRowOffset);
      if constexpr (!kIsSpanned<Format>)
        offset = fma(ofColumn(i, kColumnMiddles), ofRow(i, kRowSum), offset);
      values[i] = fma(values[i], ofColumn(i, kColumnSteps), offset);
    });
  } else {
    forEachSum([&](int i) { values[i] = Vec{}; });
    sumTile<Format, rows, panels, steps>(block, tile, 0, block.words, values);
  }
  finishTile<rows, kVectors>(shared.out, block.out, tile.c, tile.column, values);
}

/// Moves `place` down by that many strips.
template <class Format, int rows, int steps>
WEFT_LOOP [[gnu::noinline]] void multiplyStrips(const WeightBlock& shared, WeightTile& place,
                                                int64_t strips) {
  const WeightBlock block = shared;  // stores to c could otherwise alias their fields
  WeightTile tile = place;
  for (; strips > 0;
       --strips, tile.a += rows * block.aRowStride, tile.c += rows * block.out.rowStride)
    multiplyWeightTile<Format, rows, 1, steps>(shared, block, tile);
  place.a = tile.a;
  place.c = tile.c;
  place.ahead = tile.ahead;
}

template <class Format, int steps, int rows = Format::kRows>
void multiplyStripsOf(int64_t count, const WeightBlock& block, WeightTile& tile, int64_t strips) {
  if constexpr (rows > 1) {
    if (count < rows) return multiplyStripsOf<Format, steps, rows - 1>(count, block, tile, strips);
  }
  multiplyStrips<Format, rows, steps>(block, tile, strips);
}

// The strips are even, so that none has too few sums in flight.
template <class Format, int steps>
void multiplyPanel(const WeightBlock& block, WeightTile& tile, int64_t strips) {
  const int64_t rows = (block.m + strips - 1) / strips;
  const int64_t shorter = strips * rows - block.m;
  multiplyStripsOf<Format, steps>(rows, block, tile, strips - shorter);
  if (shorter > 0) multiplyStripsOf<Format, steps>(rows - 1, block, tile, shorter);
}

template <class Format>
bool isModest(const WeightBlock& block, const float* panel) {
  return Format::kNarrowSteps > 1 && panel[(block.words + kIsModest) * kPanelWidth] != 0;
}

// Few rows span several panels: it takes eight sums in flight to hide their latency. Integers have
// registers for only four, which matters once memory is no longer the limit, from two rows on.
template <class Format, int rows>
WEFT_LOOP [[gnu::noinline]] bool multipliesWide(const WeightBlock& shared) {
  constexpr int kSums = kIsInteger<Format> && rows > 1 ? 4 : 8;
  constexpr int kPanels = smaller(kSums / rows, 64 / kLanes) / kPanelVectors;
  // Nibbles take too long for the CPU to follow several streams of them.
  constexpr bool kIsWide = kPanels > 1 && !kAreNibbles<Format>;
  if constexpr (kIsWide) {
    const WeightBlock block = shared;
    const int64_t stride = panelFloats<Format>(block.words);
    for (int64_t i = 0; Format::kNarrowSteps > 1 && i < 64 / kPanelWidth; ++i) {
      if (!isModest<Format>(block, block.panels + i * stride)) return false;
    }
    WeightTile tile{block.a, block.panels, block.c, 0, nullptr, kPanels * Format::kRowFloats * 4};
    for (; tile.column < block.out.n;
         tile.column += kPanels * kPanelWidth, tile.b += kPanels * stride) {
      tile.ahead = reinterpret_cast<const char*>(tile.b + kPanels * stride);
      multiplyWeightTile<Format, rows, kPanels, Format::kNarrowSteps>(shared, block, tile);
    }
  }
  return kIsWide;
}

// The strips fetch the next panel's nibbles while they pass this one.
template <class Decoded>
[[gnu::noinline]] void multiplyDecoded(const WeightBlock& block) {
  alignas(64) float decoded[(kMaxDepth / kByteSpanWords * Decoded::kSpanWords + 1) * kPanelWidth];
  const int64_t strips = (block.m + Decoded::kRows - 1) / Decoded::kRows;
  const int64_t panelStride = panelFloats<NibbleWeights>(block.words);
  const int64_t aheadStep =
      (kPanelWidth * 4 * kNibbleSpanWords / kByteSpanWords + strips - 1) / strips;
  const float* b = block.panels;
  for (int64_t column = 0; column < block.out.n; column += kPanelWidth, b += panelStride) {
    decodePanel<Decoded>(b, block.words, decoded);
    WeightTile tile{
        block.a,  decoded, block.c, column, reinterpret_cast<const char*>(b + panelStride),
        aheadStep};
    multiplyPanel<Decoded, 1>(block, tile, strips);
  }
}

template <class Format>
void multiplyWeights(const WeightBlock& block) {
  if constexpr (kAreNibbles<Format> && ByteWeights::kHasShortSums) {
    if (block.m > 2 * Format::kRows) return multiplyDecoded<SpreadNibbles>(block);
  } else if constexpr (kAreNibbles<Format>) {
    if (block.m > Format::kRows) return multiplyDecoded<ByteWeights>(block);
  }
  if (block.m == 1 ? multipliesWide<Format, 1>(block)
                   : block.m == 2 && multipliesWide<Format, 2>(block))
    return;
  const int64_t strips = (block.m + Format::kRows - 1) / Format::kRows;
  const int64_t panelStride = panelFloats<Format>(block.words);
  const int64_t aheadStep = (Format::kRowFloats * 4 + strips - 1) / strips;
  constexpr int64_t kLeastAhead = 1024, kNibblesAhead = 32 * kPanelWidth;
  const int64_t distance = kAreNibbles<Format> && strips == 1 ? kNibblesAhead
                           : panelStride > kLeastAhead        ? panelStride
                                                              : kLeastAhead;
  const float* b = block.panels;
  for (int64_t column = 0; column < block.out.n; column += kPanelWidth, b += panelStride) {
    WeightTile tile{block.a,  b, block.c, column, reinterpret_cast<const char*>(b + distance),
                    aheadStep};
    isModest<Format>(block, b) ? multiplyPanel<Format, Format::kNarrowSteps>(block, tile, strips)
                               : multiplyPanel<Format, 1>(block, tile, strips);
  }
}

template <class Format>
constexpr WeightRoutines weightRoutines() {
  WeightRoutines routines{.perWord = Format::kPerWord,
                          .wordsTogether = kWordsTogether<Format>,
                          .panelFloats = panelFloats<Format>,
                          .rowFloats = rowFloats<Format>,
                          .multiply = multiplyWeights<Format>};
  if constexpr (kIsSpanned<Format>) {
    routines.unpackColumn = unpackSpannedColumn<Format>;
    routines.quantizeRows = quantizeSpannedRows<Format>;
  } else if constexpr (kIsInteger<Format>) {
    routines.unpackColumn = unpackColumn<Format>;
    routines.findGrids = findGrids<Format>;
    routines.pack = packIntegers<Format>;
    routines.quantizeRows = quantizeRows<Format>;
  } else {
    routines.unpackColumn = unpackColumn<Format>;
    routines.pack = packFloats<Format>;
  }
  return routines;
}
