#include "backend/cpu/attention_blocks.h"

#include <algorithm>
#include <cmath>

#include "backend/cpu/scratch.h"

namespace weft::kernel {
namespace {

Range overlapOf(Range a, Range b) { return {std::max(a.begin, b.begin), std::min(a.end, b.end)}; }

/// A block's packed operands, and the walk over its tiles that both directions share.
class BlockWalk {
 public:
  /// With room for `arrays` packed copies of the queries' rows, the first of which it fills.
  BlockWalk(const Routines& simd, const Attention& a, const Head& head, Range queries, int arrays)
      : simd_(simd.attention),
        a_(a),
        head_(head),
        queries_(queries),
        stride_(divideUp(a.headWidth, 16) * 16),
        arrayFloats_(divideUp(queries.size(), kPanelQueries) * kPanelQueries * stride_) {
    static thread_local Scratch scratch;
    constexpr int64_t kScoreFloats = 2 * kPaddedTileRows * kScoreStride;
    buffer_ = scratch.take(kScoreFloats + 2 * kPaddedTileRows * stride_ + arrays * arrayFloats_);
    k_ = buffer_ + kScoreFloats;
    v_ = k_ + kPaddedTileRows * stride_;
    forEachPanel([&](Range panel) { simd_.packHeadColumns(rowsOf(a.q, panel), packed(0, panel)); });
  }

  int64_t stride() const { return stride_; }

  /// The panel's part of one of the arrays.
  float* packed(int array, Range panel) const {
    return v_ + kPaddedTileRows * stride_ + array * arrayFloats_ + placeOf(panel) * stride_;
  }
  int64_t placeOf(Range panel) const { return panel.begin - queries_.begin; }

  HeadRows rowsOf(const float* matrix, Range panel) const {
    return {panel.size(), a_.headWidth, matrix + head_.queryOffset(panel.begin), head_.rowStride,
            a_.headWidth};
  }

  template <class Body>
  void forEachPanel(const Body& body) const {
    for (int64_t top = queries_.begin; top < queries_.end; top += kPanelQueries)
      body(Range{top, std::min(top + kPanelQueries, queries_.end)});
  }

  /// Calls `body(tile, panel, first key)` wherever a panel sees some of these keys. Tiles are cut
  /// at fixed places, so that no sum depends on how the work is shared.
  template <class Body>
  void forEachTile(Range keys, const Body& body) const {
    for (int64_t at = keys.begin / kTileKeys * kTileKeys; at < keys.end; at += kTileKeys) {
      const Range run = overlapOf({at, at + kTileKeys}, keys);
      simd_.packHeadRows(keyRowsOf(a_.k, run), k_, stride_);
      simd_.packHeadRows(keyRowsOf(a_.v, run), v_, stride_);
      forEachPanel([&](Range panel) {
        const Range seen = overlapOf(run, keysSeenBy(head_, panel));
        if (seen.size() > 0) body(tileOf(panel, seen, run.begin), panel, seen.begin);
      });
    }
  }

 private:
  HeadRows keyRowsOf(const float* matrix, Range keys) const {
    const int64_t origin = head_.keyRows ? head_.keyColumn : head_.keyOffset(keys.begin);
    return {keys.size(),
            a_.headWidth,
            matrix + origin,
            head_.keyStride,
            keys.end < head_.keys ? kTileKeys * head_.keyStride : a_.headWidth,
            head_.keyRows ? head_.keyRows + keys.begin : nullptr};
  }

  ScoreTile tileOf(Range panel, Range keys, int64_t firstPacked) const {
    const int64_t firstMask = head_.firstMask + panel.begin * a_.maskStrides[2] + keys.begin;
    return {.queries = panel.size(),
            .keys = keys.size(),
            .headWidth = a_.headWidth,
            .queryColumns = packed(0, panel),
            .k = k_ + (keys.begin - firstPacked) * stride_,
            .v = v_ + (keys.begin - firstPacked) * stride_,
            .packedStride = stride_,
            .scale = a_.scale,
            .cap = a_.cap,
            .firstSeen = head_.firstSeen + panel.begin - keys.begin,
            .endSeen = head_.endSeen + panel.begin - keys.begin,
            .mask = a_.mask ? a_.mask + firstMask : nullptr,
            .maskStride = a_.maskStrides[2],
            .dropout = a_.dropout,
            .dropoutKey = dropoutKeyOf(a_),
            .dropoutPosition = head_.dropoutPosition(panel.begin, keys.begin),
            .dropoutKeyStep = static_cast<uint32_t>(a_.heads),
            .buffer = buffer_};
  }

  const AttentionRoutines& simd_;
  const Attention& a_;
  const Head& head_;
  Range queries_;
  int64_t stride_, arrayFloats_;
  float *buffer_, *k_, *v_;
};

}  // namespace

void attendBlock(const Routines& simd, const Attention& a, const Head& head, Range queries) {
  const BlockWalk walk(simd, a, head, queries, 1);
  alignas(64) float highest[kAttentionBlock];
  alignas(64) float sums[kAttentionBlock];
  const int64_t lanes = divideUp(queries.size(), 16) * 16;
  simd.fill(highest, -INFINITY, lanes);
  simd.fill(sums, 0, lanes);
  simd.attention.fillHeadRows(a.out + head.queryOffset(queries.begin), 0, queries.size(),
                              a.headWidth, head.rowStride);
  const auto softmaxOf = [&](Range panel) {
    return RunningSoftmax{highest + walk.placeOf(panel), sums + walk.placeOf(panel),
                          a.out + head.queryOffset(panel.begin), head.rowStride};
  };
  walk.forEachTile(keysSeenBy(head, queries), [&](const ScoreTile& tile, Range panel, int64_t) {
    simd.attention.attendTile(tile, softmaxOf(panel));
  });
  walk.forEachPanel([&](Range panel) {
    const auto statistics = [&](int64_t first) {
      return a.statistics ? a.statistics + first + panel.begin : nullptr;
    };
    simd.attention.finishSoftmax(softmaxOf(panel), panel.size(), a.headWidth, a.mask != nullptr,
                                 statistics(head.firstHighest), statistics(head.firstLogSum));
  });
}

void differentiateBlock(const Routines& simd, const AttentionGrad& grad, const Head& head,
                        Range queries, Range keys) {
  const Range seen = overlapOf(keys, keysSeenBy(head, queries));
  if (seen.size() <= 0) return;
  enum { kQueryRows = 1, kDyColumns, kDyRows, kArrays };
  const Attention& a = grad.forward;
  const AttentionRoutines& routines = simd.attention;
  const BlockWalk walk(simd, a, head, queries, kArrays);
  const bool isOneTile = head.keys <= kTileKeys;
  alignas(64) float expected[kAttentionBlock];
  walk.forEachPanel([&](Range panel) {
    float* dyColumns = walk.packed(kDyColumns, panel);
    float* dyRows = walk.packed(kDyRows, panel);
    routines.packHeadColumns(walk.rowsOf(grad.dy, panel), dyColumns);
    if (!isOneTile) {
      routines.packHeadColumns(walk.rowsOf(a.out, panel), dyRows);  // until it has been multiplied
      routines.dotColumns(dyRows, dyColumns, panel.size(), a.headWidth,
                          expected + walk.placeOf(panel));
    }
    routines.packHeadRows(walk.rowsOf(grad.dy, panel), dyRows, walk.stride());
    routines.packHeadRows(walk.rowsOf(a.q, panel), walk.packed(kQueryRows, panel), walk.stride());
  });
  walk.forEachTile(seen, [&](const ScoreTile& tile, Range panel, int64_t firstKey) {
    const int64_t firstScore = head.scoreOffset(grad, panel.begin) + firstKey;
    routines.differentiateTile(tile,
                               {.highest = a.statistics + head.firstHighest + panel.begin,
                                .logSums = a.statistics + head.firstLogSum + panel.begin,
                                .expected = isOneTile ? nullptr : expected + walk.placeOf(panel),
                                .dyColumns = walk.packed(kDyColumns, panel),
                                .dyRows = walk.packed(kDyRows, panel),
                                .queryRows = walk.packed(kQueryRows, panel),
                                .dq = grad.dq + head.queryOffset(panel.begin),
                                .dk = grad.dk + head.keyOffset(firstKey),
                                .dv = grad.dv + head.keyOffset(firstKey),
                                .queryStride = head.rowStride,
                                .keyStride = head.keyStride,
                                .dscores = grad.dscores ? grad.dscores + firstScore : nullptr,
                                .dscoreStride = grad.longestKeys});
  });
}

}  // namespace weft::kernel
