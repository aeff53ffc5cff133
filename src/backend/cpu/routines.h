// The single-threaded inner loops of the tuned back end, compiled once per instruction set.
// The files that define them may include no header with inline functions, this one included: the
// linker could keep their AVX-512 copy for everyone.
#pragma once

#include <cstdint>
#include <utility>

#include "backend/instruction.h"
#include "backend/matrix.h"
#include "core/pointwise.h"
#include "core/weight_encoding.h"

namespace weft::kernel {

/// The rows of a GEMM micro-tile, on every instruction set.
inline constexpr int64_t kTileRows = 6;
/// The most 4-byte words in a block along k. A strip of A then takes 6 KB of the L1 cache.
inline constexpr int64_t kMaxDepth = 256;

/// How the `n` columns of a product are written: `c (+)= alpha * sums + bias`.
struct ProductOutput {
  int64_t n, rowStride;
  float alpha;
  bool accumulate;
  const float* bias;
};

/// A product whose right operand is packed and fits the L2 cache.
struct GemmBlock {
  int64_t m, k;
  /// Element `(i, p)` is at `i / kTileRows * aStripStride + i % kTileRows * aRowStride +
  /// p * aDepthStride`.
  const float* a;
  int64_t aStripStride, aRowStride, aDepthStride;
  const float* panels;
  float* c;
  ProductOutput out;
};

/// A product whose left operand and result are found through tables, as a convolution's windows
/// are.
struct IndirectBlock {
  int64_t m, n, k;
  /// Element `(i, p)` is at `rowOffsets[i] + depthOffsets[p]`.
  const float* a;
  const int64_t *rowOffsets, *depthOffsets;
  /// Its rows are read in whole vectors.
  const float* b;
  int64_t bRowStride, bPanelStride;
  /// Row `i` starts at `resultOffsets[i]`.
  float* c;
  const int64_t* resultOffsets;
  bool accumulate;
};

/// Copies, or adds, `rows` by `columns` elements of four bytes.
struct BlockCopy {
  int64_t rows, columns;
  const float* from;
  int64_t fromRowStride, fromColumnStride;
  float* to;
  int64_t toRowStride, toColumnStride;
  bool accumulate;
};

/// Folds the rows of each of the `blocks` of `[rows, columns]`, in order, into its row of `out`.
struct RowFold {
  Fold fold;
  float identity;
  int64_t blocks, rows, columns;
  const float* in;
  float* out;
  /// Whether `out` holds the fold of earlier rows.
  bool continues;
};

/// A product with some panels of constant weights, that many 4-byte `words` deep.
struct WeightBlock {
  int64_t m, words;
  const float* a;
  int64_t aRowStride;
  const float* panels;
  float* c;
  ProductOutput out;
};

/// For each column of a panel: its weights are clamped, and become a middle plus so many steps.
struct Grids {
  float *lows, *highs, *middles, *stepSizes;
};

/// `[k, panelWidth]` floats, and for an integer format each column's grid.
struct PanelSource {
  const float* panel;
  int64_t k;
  Grids grids;
  /// Whether the floats are the integers already.
  bool isInSteps;
};

/// All null, or what `findBalance` gave.
struct Balance {
  const float *means, *scales;
  /// Whether both operands are then rotated, in groups of kRotatedTogether positions along k.
  bool isRotated;
};
inline constexpr int kRotatedTogether = 64;

/// A block along k of some rows of activations, and where their integers go.
struct ActivationRows {
  int64_t rows, n;
  const float* in;
  int64_t inStride;
  Balance balance;
  /// The integers are coarse enough that no sum with a column of such magnitudes overflows.
  float largestSum;
  float* out;
  int64_t outStride;
};

struct WeightRoutines {
  /// The positions along k in a word, and of how many words a block is a multiple.
  int perWord, wordsTogether;
  /// The memory for that many words, and what scales them: of a panel, and of a row of activations.
  int64_t (*panelFloats)(int64_t words);
  int64_t (*rowFloats)(int64_t words);
  void (*unpackColumn)(const float* panel, int64_t k, int64_t column, float* out);
  /// These two are null for a QuantizedMatrix, whose words need only be put side by side.
  /// With a `range`, of that many standard deviations either way.
  void (*findGrids)(const float* panel, int64_t k, float range, const Grids& grids);
  /// Returns the largest sum of an integer column's magnitudes.
  float (*pack)(const PanelSource& source, float* out);
  void (*quantizeRows)(const ActivationRows& rows);
  void (*multiply)(const WeightBlock& block);
};

struct EncodingRow {
  WeightEncoding encoding;
  WeightRoutines routines;
};
inline constexpr int kEncodingRows = 9;

/// The sum of `exp(x - highest)`.
struct ShiftedSum {
  float highest, sum;
};

struct RowStatistics {
  float highest;
  float logOfShiftedSum;
  float sum;
};

/// One query's attention in some heads. Each array starts at the first of those.
struct OneQuery {
  int64_t heads, headWidth, keys;
  const float *q, *k, *v;
  /// Null if the keys are in order.
  const uint32_t* keyRows;
  /// From one key to the next, and from one head's to the next's, which may be the same.
  int64_t keyStride, keyHeadStride;
  float scale, cap;
  const float* mask;
  int64_t maskStride;
  /// Memory for a row of whole vectors for each head, and then for a number for each.
  float* scores;
  int64_t scoreStride;
  float* out;
  /// Null, or for each head the logarithm of the softmax's denominator.
  float* logSums;
};

/// A pointwise program at no more positions than a vector has lanes.
struct ShortProgram {
  const Instruction* instructions;
  int64_t length, inputCount;
  const float* const* inputs;
  /// Where the positions begin in the instructions' outputs, and how many they are.
  int64_t first, count;
  /// Memory for a vector for each instruction.
  float* results;
};

/// Attention's scores are computed for this many queries side by side, and this many keys.
inline constexpr int64_t kPanelQueries = 64, kTileKeys = 96;
/// From one key's scores to the next's. The padding spreads a column over the cache's sets.
inline constexpr int64_t kScoreStride = kPanelQueries + 16;
/// A tile's buffer has this many rows, since a product may read a few past the last.
inline constexpr int64_t kPaddedTileRows = kTileKeys + 8;

/// Some rows of one head, where they lie.
struct HeadRows {
  int64_t count, width;
  const float* data;
  int64_t stride;
  /// How far on lies what will be packed next. A head's rows are too short for the hardware to
  /// guess.
  int64_t ahead;
  /// Null if they are in order.
  const uint32_t* numbers;
};

/// Some keys against a panel of queries. Scores have a row for each key and a lane for each query.
struct ScoreTile {
  int64_t queries, keys, headWidth;
  /// What `packHeadColumns` made of the queries.
  const float* queryColumns;
  /// What `packHeadRows` made of the keys and of the values.
  const float *k, *v;
  int64_t packedStride;
  float scale, cap;
  /// Query `i` sees the keys from `firstSeen + i` up to `endSeen + i`.
  int64_t firstSeen, endSeen;
  /// Null, or a row of keys for each query.
  const float* mask;
  int64_t maskStride;
  float dropout;
  uint64_t dropoutKey;
  /// Where the first weight's random number is drawn, and the step of the high half to the next
  /// key.
  int64_t dropoutPosition;
  uint32_t dropoutKeyStep;
  /// Memory for two tiles.
  float* buffer;
};

/// A panel's softmax over the keys so far. `out` is the sum of values that goes with `sums`.
struct RunningSoftmax {
  float *highest, *sums;
  float* out;
  int64_t outStride;
};

/// What a tile's gradient reads beyond its scores, and where it adds its shares.
struct TileGradient {
  const float *highest, *logSums;
  /// Each query's product of its result and `dy`, which is the mean gradient of its weights.
  /// Null if the tile has all the keys. The mean is then taken from it, which cancels better.
  const float* expected;
  /// Packed like the tile's operands.
  const float *dyColumns, *dyRows, *queryRows;
  float *dq, *dk, *dv;
  int64_t queryStride, keyStride;
  /// Null, or a row of keys for each query.
  float* dscores;
  int64_t dscoreStride;
};

struct AttentionRoutines {
  /// Writes the rows, and zeros up to a whole vector.
  void (*packHeadRows)(const HeadRows& rows, float* out, int64_t outStride);
  /// Transposes a panel's rows into `[width, kPanelQueries]`, with zeros up to a whole vector.
  void (*packHeadColumns)(const HeadRows& rows, float* out);
  /// Each lane's sum of products of two such panels.
  void (*dotColumns)(const float* a, const float* b, int64_t queries, int64_t width, float* out);
  void (*fillHeadRows)(float* rows, float value, int64_t count, int64_t width, int64_t stride);
  void (*attendTile)(const ScoreTile& tile, const RunningSoftmax& softmax);
  /// Divides by the sums, and gives the statistics unless their arrays are null.
  void (*finishSoftmax)(const RunningSoftmax& softmax, int64_t queries, int64_t width,
                        bool isMasked, float* highest, float* logSums);
  void (*differentiateTile)(const ScoreTile& tile, const TileGradient& grad);
  void (*attendFromFew)(const OneQuery* queries, int64_t count);
};

struct NormRow {
  int64_t n;
  bool centered;
  float eps;
  const float* x;
  const float* gamma;
};

/// From one square of pixels, row by row, to another, on `n` channels.
using SquareTransform = void (*)(const float* const* in, float* const* out, int64_t n);

struct WinogradTransforms {
  SquareTransform data, filter, result, resultGrad, filterGrad;
};

/// Between float32 and one of the 16-bit floats, with the bits of `convertElements`.
struct Conversions {
  void (*widen)(const uint16_t* in, int64_t n, float* out);
  /// `rounded` gets the same values as floats. `out` may be null.
  void (*narrow)(const float* in, int64_t n, uint16_t* out, float* rounded);
  /// For a `k` of at most kMaxDepth.
  void (*packPanels)(Matrix b, int64_t k, int64_t n, float* out);
};

/// Turns the `k` rows of `n` elements into rows of pairs of bfloat16. Zeros stand for a missing
/// last row, and fill up the last panel.
struct RowPairing {
  const void* rows;
  int64_t rowStride, k, n;
  float* out;
  /// From one row of pairs to the next, and from one panel's width of columns to the next.
  int64_t pairStride, panelStride;
};

struct Routines {
  void (*pointwise[kFnCount])(float* out, const float* a, const float* b, const float* c,
                              int64_t n);
  int64_t lanes;
  void (*runShort)(const ShortProgram& program);
  void (*fill)(float* out, float value, int64_t n);
  Conversions float16, bfloat16;
  float (*fold)(Fold fold, float identity, const float* in, int64_t n);
  void (*foldRows)(const RowFold& fold);
  void (*random)(float* out, uint64_t key, int64_t first, int64_t n);
  /// The first position where `sign * in[i] <= bound` does not hold, or `n`.
  int64_t (*findAbove)(const float* in, int64_t n, float sign, float bound);

  int64_t panelWidth;
  /// Writes `[k, n]` as panels of `[k, panelWidth]`, the last padded with zeros.
  void (*packPanels)(Matrix b, int64_t k, int64_t n, float* out);
  /// Writes a transposed A as strips of `[k, kTileRows]`, and up to two floats past each.
  void (*packStrips)(const float* a, int64_t depthStride, int64_t m, int64_t k, float* out,
                     int64_t stripStride);
  void (*multiply)(const GemmBlock& block);
  /// The same where each element of the operands is a pair of bfloat16, neighbours along k.
  void (*multiplyPairs)(const GemmBlock& block);
  void (*multiplyIndirect)(const IndirectBlock& block);
  void (*multiplyIndirectPairs)(const IndirectBlock& block);
  /// Rounds `n` floats into pairs of neighbours. A zero fills up an odd end.
  void (*pairNeighbours)(const float* in, int64_t n, float* out);
  /// From float32 and from bfloat16.
  void (*pairRows)(const RowPairing& pairing);
  void (*pairNarrowRows)(const RowPairing& pairing);
  void (*transpose)(const float* in, int64_t inStride, int64_t rows, int64_t columns, float* out,
                    int64_t outStride);
  void (*copyBlock)(const BlockCopy& copy);

  EncodingRow weights[kEncodingRows];
  /// In place: for a block of weights before they are rounded, and back for one that is unpacked.
  void (*balancePanel)(float* panel, int64_t k, const Balance& balance);
  void (*restoreColumn)(float* column, int64_t k, const Balance& balance);
  bool (*fitsBFloat16)(const float* in, int64_t n);
  bool (*fitsFloat16)(const float* in, int64_t n);

  void (*shiftedSums)(const float* in, int64_t rows, int64_t stride, int64_t n, ShiftedSum* out);
  /// A value that at least `k` elements reach, or minus infinity.
  float (*boundOnBest)(const float* in, int64_t n, int k);
  RowStatistics (*rowStatistics)(const float* in, int64_t n);
  void (*softmax)(const float* in, int64_t n, float* out);
  void (*logSoftmax)(const float* in, int64_t n, float* out);
  void (*softmaxGrad)(const float* dy, const float* y, int64_t n, float* out);
  void (*logSoftmaxGrad)(const float* dy, const float* y, int64_t n, float* out);
  /// `out = factor * (softmax(in) - floor)`, from the row's statistics.
  void (*scaledSoftmax)(const float* in, int64_t n, RowStatistics row, float factor, float floor,
                        float* out);
  /// That many rows, from this one on.
  void (*norm)(const NormRow& first, int64_t rows, const float* beta, float* out);
  void (*normGrad)(const NormRow& row, const float* dy, float* dx);

  AttentionRoutines attention;

  /// For tiles of 2 x 2 results, and of 4 x 4, which have no gradients.
  WinogradTransforms winograd, wideWinograd;
  /// Where `x` is not below `highest`, moves what is `unclaimed` into `sums`.
  void (*claimAtMaximum)(const float* x, const float* highest, int64_t n, float* unclaimed,
                         float* sums);
};

namespace portable {
extern const Routines kRoutines;
}
namespace avx2 {
extern const Routines kRoutines;
}
namespace avx512 {
extern const Routines kRoutines;
}
namespace avx512vnni {
extern const Routines kRoutines;
}
namespace avx512bf16 {
extern const Routines kRoutines;
}
namespace neon {
extern const Routines kRoutines;
}
namespace neondot {
extern const Routines kRoutines;
}

}  // namespace weft::kernel
