// Attention and its gradient on one tile of scores. Each query has a lane of its own, so maxima and
// sums over the keys never cross lanes.

constexpr int64_t kTileFloats = kPaddedTileRows * kScoreStride;

bool maskHidesAll(const ScoreTile& tile) {
  if (!tile.mask) return false;
  for (int64_t i = 0; i < (tile.maskStride == 0 ? 1 : tile.queries); ++i) {
    if (findAbove(tile.mask + i * tile.maskStride, tile.keys, 1, -kInfinity) < tile.keys)
      return false;
  }
  return true;
}

/// Each of the packed `rows`, one for each key, times each query's column.
void multiplyByColumns(const ScoreTile& tile, const float* rows, const float* columns, float scale,
                       float* out) {
  multiplyHead({tile.keys, (tile.queries + kLanes - 1) / kLanes * kLanes, tile.headWidth, rows,
                tile.packedStride, 1, columns, kPanelQueries, out, kScoreStride, nullptr, 0,
                scale});
}

WEFT_LOOP [[gnu::noinline]] void addMask(const ScoreTile& tile, float* scores) {
  const auto add = [=](int64_t j, int64_t i, Vec mask) {
    float* at = scores + j * kScoreStride + i;
    store(at, load(at) + mask);
  };
  if (tile.maskStride != 0)
    return forEachColumnVector(tile.mask, tile.maskStride, tile.queries, tile.keys, add);
  for (int64_t j = 0; j < tile.keys; ++j) {
    for (int64_t i = 0; i < tile.queries; i += kLanes) add(j, i, splat(tile.mask[j]));
  }
}

/// Visits only the keys that some lane of a vector does not see.
void hideOutsideBand(const ScoreTile& tile, float* scores) {
  const auto lanes = __builtin_bit_cast(Ints, laneNumbers());
  const int64_t keys = tile.keys;
  for (int64_t i = 0; i < tile.queries; i += kLanes) {
    const int64_t first = tile.firstSeen + i, end = tile.endSeen + i;
    for (int64_t j = 0; j < smaller(first + kLanes - 1, keys); ++j) {
      float* at = scores + j * kScoreStride + i;
      store(at, lanes > static_cast<int>(j - first) ? splat(-kInfinity) : load(at));
    }
    for (int64_t j = end > 0 ? end : 0; j < keys; ++j) {
      float* at = scores + j * kScoreStride + i;
      store(at, lanes <= static_cast<int>(j - end) ? splat(-kInfinity) : load(at));
    }
  }
}

/// Calls `body(place, tanh(score / cap))` for each vector of the scores.
template <class Body>
void forEachCapped(const ScoreTile& tile, const float* scores, const Body& body) {
  for (int64_t row = 0; row < tile.keys * kScoreStride; row += kScoreStride) {
    for (int64_t at = row; at < row + tile.queries; at += kLanes)
      body(at, tanh(load(scores + at) / tile.cap));
  }
}

WEFT_LOOP [[gnu::noinline]] void capScores(const ScoreTile& tile, float* scores) {
  forEachCapped(tile, scores, [&](int64_t at, Vec t) { store(scores + at, t * tile.cap); });
}

/// The weights no longer tell the scores, so it computes them once more, in `buffer`.
WEFT_LOOP [[gnu::noinline]] void differentiateCap(const ScoreTile& tile, float* buffer,
                                                  float* gradients) {
  multiplyByColumns(tile, tile.k, tile.queryColumns, tile.scale, buffer);
  forEachCapped(tile, buffer, [&](int64_t at, Vec t) {
    const Vec own = load(gradients + at);
    store(gradients + at, own == 0 ? own : own * (1 - t * t));
  });
}

// The gradient goes through here too, and so gets the very scores that the statistics came from.
WEFT_LOOP [[gnu::noinline]] void computeScores(const ScoreTile& tile, float* scores) {
  multiplyByColumns(tile, tile.k, tile.queryColumns, tile.scale, scores);
  if (tile.cap > 0) capScores(tile, scores);
  if (tile.mask) addMask(tile, scores);
  hideOutsideBand(tile, scores);
}

/// 0 or 1 / (1 - dropout), for the weights of a vector of queries.
struct DropoutLanes {
  DropoutLanes(const ScoreTile& tile, int64_t firstQuery)
      : low(laneNumbers() + static_cast<uint32_t>(tile.dropoutPosition + firstQuery)),
        key(tile.dropoutKey),
        high(static_cast<uint32_t>(tile.dropoutPosition >> 32)),
        step(tile.dropoutKeyStep),
        share(tile.dropout),
        kept(1 / (1 - share)) {}

  Vec atKey(int64_t j) const {
    const Words bits = randomBits(key, low, high + static_cast<uint32_t>(j) * step);
    const Vec draw = __builtin_convertvector(__builtin_bit_cast(Ints, bits), Vec);
    return draw * kRandomBitsToUnit < share ? Vec{} : splat(kept);
  }

  Words low;
  uint64_t key;
  uint32_t high, step;
  float share, kept;
};

/// May pass over a NaN, which the exponentials spread all the same.
Vec highestOverKeys(const float* scores, int64_t keys, Vec highest) {
  int64_t j = 0;
  for (; j + 4 <= keys; j += 4) {
    const auto pair = [=](int64_t at) {
      return higher(load(scores + at * kScoreStride), load(scores + (at + 1) * kScoreStride));
    };
    highest = higher(higher(pair(j), pair(j + 2)), highest);
  }
  for (; j < keys; ++j) highest = higher(load(scores + j * kScoreStride), highest);
  return highest;
}

/// What is taken off the scores. A query that has seen only hidden keys keeps weights of 0.
Vec shiftFor(Vec highest) { return highest == -kInfinity ? Vec{} : highest; }

WEFT_LOOP void attendTile(const ScoreTile& tile, const RunningSoftmax& softmax) {
  if (maskHidesAll(tile)) return;
  float* weights = tile.buffer;
  computeScores(tile, weights);
  const int64_t keys = tile.keys;
  float kept[kPanelQueries];
  for (int64_t i = 0; i < tile.queries; i += kLanes) {
    const Vec before = load(softmax.highest + i);
    const Vec highest = highestOverKeys(weights + i, keys, before);
    const Vec shift = shiftFor(highest);
    Vec sum{};
    for (float* at = weights + i; at < weights + keys * kScoreStride; at += kScoreStride) {
      const Vec weight = exp(load(at) - shift);
      store(at, weight);
      sum += weight;
    }
    const Vec shrinkage = exp(before - shift);
    store(kept + i, shrinkage);
    store(softmax.highest + i, highest);
    store(softmax.sums + i, fma(load(softmax.sums + i), shrinkage, sum));
    if (tile.dropout == 0) continue;
    const DropoutLanes dropout(tile, i);
    for (int64_t j = 0; j < keys; ++j) {
      float* at = weights + j * kScoreStride + i;
      store(at, load(at) * dropout.atKey(j));
    }
  }
  multiplyHead({tile.queries, tile.headWidth, keys, weights, 1, kScoreStride, tile.v,
                tile.packedStride, softmax.out, softmax.outStride, kept, 1});
}

WEFT_LOOP void finishSoftmax(const RunningSoftmax& softmax, int64_t queries, int64_t width,
                             bool isMasked, float* highest, float* logSums) {
  float factors[kPanelQueries];
  for (int64_t i = 0; i < queries; i += kLanes) {
    Vec sum = load(softmax.sums + i);
    // Only a mask may leave a query nothing. Scores that are all minus infinity by themselves
    // give NaN, as in a softmax.
    if (isMasked) sum = sum == 0 ? splat(1) : sum;
    store(factors + i, 1 / sum);
    if (!highest) continue;
    storeLanes(highest + i, lanesLeft(i, queries), shiftFor(load(softmax.highest + i)));
    storeLanes(logSums + i, lanesLeft(i, queries), log(sum));
  }
  float* out = softmax.out;
  const int64_t stride = softmax.outStride;
  for (int64_t i = 0; i < queries; ++i, out += stride) {
    const float factor = factors[i];
    forEachStep(width, [=](auto step) { step.put(out, step.get(out) * factor); });
  }
}

/// Turns scores into the weights that dropout leaves, and their gradient into that of the scores.
template <bool drops>
void differentiateSoftmax(const ScoreTile& tile, const TileGradient& grad, float* scores,
                          float* gradients) {
  const int64_t keys = tile.keys;
  for (int64_t i = 0; i < tile.queries; i += kLanes) {
    const Vec highest = loadLanes(grad.highest + i, lanesLeft(i, tile.queries));
    const Vec logSum = loadLanes(grad.logSums + i, lanesLeft(i, tile.queries));
    const DropoutLanes dropout(tile, i);
    const auto factorAt = [&](int64_t j) { return drops ? dropout.atKey(j) : splat(1); };
    const auto weightAt = [&](int64_t at) { return exp(load(scores + at) - highest - logSum); };
    // A weight of 0 wins over a NaN, so that what is hidden sends back 0.
    const auto finish = [&](Vec expected, const auto& weightOf) {
      for (int64_t j = 0, at = i; j < keys; ++j, at += kScoreStride) {
        const Vec weight = weightOf(at);
        const Vec factor = factorAt(j);
        store(scores + at, weight * factor);
        store(gradients + at,
              weight == 0 ? Vec{} : weight * (load(gradients + at) * factor - expected));
      }
    };
    if (grad.expected) {
      finish(load(grad.expected + i), weightAt);
      continue;
    }
    Vec total{}, weighted{};
    for (int64_t j = 0, at = i; j < keys; ++j, at += kScoreStride) {
      const Vec weight = weightAt(at);
      store(scores + at, weight);
      total += weight;
      weighted = weight == 0 ? weighted : fma(weight, load(gradients + at) * factorAt(j), weighted);
    }
    finish(weighted / total, [&](int64_t at) { return load(scores + at); });
  }
}

WEFT_LOOP void differentiateTile(const ScoreTile& tile, const TileGradient& grad) {
  if (maskHidesAll(tile)) return;
  float* weights = tile.buffer;
  float* dscores = tile.buffer + kTileFloats;
  computeScores(tile, weights);
  multiplyByColumns(tile, tile.v, grad.dyColumns, 1, dscores);
  if (tile.dropout > 0) {
    differentiateSoftmax<true>(tile, grad, weights, dscores);
  } else {
    differentiateSoftmax<false>(tile, grad, weights, dscores);
  }
  if (grad.dscores)
    transpose(dscores, kScoreStride, tile.keys, tile.queries, grad.dscores, grad.dscoreStride);

  static constexpr float kAll = 1;
  multiplyHead({tile.keys, tile.headWidth, tile.queries, weights, kScoreStride, 1, grad.dyRows,
                tile.packedStride, grad.dv, grad.keyStride, &kAll, 0});
  if (tile.cap > 0) differentiateCap(tile, weights, dscores);
  multiplyHead({tile.keys, tile.headWidth, tile.queries, dscores, kScoreStride, 1, grad.queryRows,
                tile.packedStride, grad.dk, grad.keyStride, &kAll, 0, tile.scale});
  multiplyHead({tile.queries, tile.headWidth, tile.keys, dscores, 1, kScoreStride, tile.k,
                tile.packedStride, grad.dq, grad.queryStride, &kAll, 0, tile.scale});
}
