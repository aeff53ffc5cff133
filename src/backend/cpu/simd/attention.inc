// Attention from one query to keys that lie anywhere, for several heads at a time.

Octet foldedToOctet(Vec x) {
  Octet parts[(kLanes + 7) / 8] = {};
  __builtin_memcpy(parts, &x, sizeof x);
  return kLanes <= 8 ? parts[0] : parts[0] + parts[(kLanes - 1) / 8];
}

/// Lane `i` is the sum of the lanes of `x[i]`.
Octet sumsOfEight(const Vec* x) {
  const auto pairs = [=](int i) {
    const Octet a = foldedToOctet(x[i]), b = foldedToOctet(x[i + 1]);
    return shuffle<0, 8, 1, 9, 4, 12, 5, 13>(a, b) + shuffle<2, 10, 3, 11, 6, 14, 7, 15>(a, b);
  };
  const auto quads = [=](int i) {
    const Octet a = pairs(i), b = pairs(i + 2);
    return shuffle<0, 1, 8, 9, 4, 5, 12, 13>(a, b) + shuffle<2, 3, 10, 11, 6, 7, 14, 15>(a, b);
  };
  const Octet a = quads(0), b = quads(4);
  return shuffle<0, 1, 2, 3, 8, 9, 10, 11>(a, b) + shuffle<4, 5, 6, 7, 12, 13, 14, 15>(a, b);
}

int64_t keyOffsetOf(const OneQuery& query, int64_t key) {
  return (query.keyRows ? query.keyRows[key] : key) * query.keyStride;
}

void scoreKeys(const OneQuery& query) {
  for (int64_t first = 0; first < query.keys; first += 8) {
    const float* keys[8];
#pragma GCC unroll 8
    for (int j = 0; j < 8; ++j)
      keys[j] = query.k + keyOffsetOf(query, smaller(first + j, query.keys - 1));
    for (int64_t head = 0; head < query.heads; ++head) {
      Vec sums[8];
#pragma GCC unroll 8
      for (Vec& sum : sums) sum = Vec{};
      forEachStep(query.headWidth, [&](auto step) {
        const Vec q = step.get(query.q + head * query.headWidth);
        step.at += head * query.keyHeadStride;
#pragma GCC unroll 8
        for (int j = 0; j < 8; ++j) sums[j] = fma(step.get(keys[j]), q, sums[j]);
      });
      store(query.scores + head * query.scoreStride + first, sumsOfEight(sums) * query.scale);
    }
  }
}

/// Leaves the weights times some number, and returns one over that.
float weighKeys(const OneQuery& query, int64_t head) {
  float* scores = query.scores + head * query.scoreStride;
  Vec highest = splat(-kInfinity);
  forEachStep(query.keys, [&](auto step) {
    const Vec own = load(scores + step.at);
    const Vec score = step.padded(
        query.mask ? own + step.get(query.mask + head * query.maskStride) : own, -kInfinity);
    store(scores + step.at, score);
    highest = higher(score, highest);
  });
  const float top = highestLane(highest);
  const float shift = query.mask && top == -kInfinity ? 0 : top;
  Vec total{};
  for (int64_t at = 0; at < query.keys; at += kLanes) {
    const Vec weight = exp(load(scores + at) - shift);
    store(scores + at, weight);
    total += weight;
  }
  const float sum = sumOfLanes(total);
  return sum == 0 ? 0 : 1 / sum;
}

template <int vectors, class Step>
void mixValues(const OneQuery& query, int64_t head, Step step, float factor) {
  const float* weights = query.scores + head * query.scoreStride;
  const float* values = query.v + head * query.keyHeadStride;
  Vec sums[vectors];
#pragma GCC unroll 8
  for (Vec& sum : sums) sum = Vec{};
  for (int64_t j = 0; j < query.keys; ++j) {
    const float* row = values + keyOffsetOf(query, j);
#pragma GCC unroll 8
    for (int v = 0; v < vectors; ++v)
      sums[v] = fma(splat(weights[j]), step.get(row + v * kLanes), sums[v]);
  }
#pragma GCC unroll 8
  for (int v = 0; v < vectors; ++v)
    step.put(query.out + head * query.headWidth + v * kLanes, sums[v] * factor);
}

// Each phase goes through all the heads, so that their latencies overlap.
WEFT_LOOP void attendFromOne(const OneQuery& shared) {
  const OneQuery query = shared;
  scoreKeys(query);
  float* factors = query.scores + query.heads * query.scoreStride;
  for (int64_t head = 0; head < query.heads; ++head) factors[head] = weighKeys(query, head);
  for (int64_t head = 0; head < query.heads; ++head) {
    int64_t at = 0;
    for (; at + 64 <= query.headWidth; at += 64)
      mixValues<64 / kLanes>(query, head, WholeStep{at}, factors[head]);
    for (; at + 32 <= query.headWidth; at += 32)
      mixValues<32 / kLanes>(query, head, WholeStep{at}, factors[head]);
    forEachStep(query.headWidth - at, [&](auto step) {
      step.at += at;
      mixValues<1>(query, head, step, factors[head]);
    });
  }
}
