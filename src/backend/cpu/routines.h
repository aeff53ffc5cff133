// The single-threaded inner loops of the tuned back end, compiled once per instruction set.
// The files that define them may include no header with inline functions, this one included: the
// linker could keep their AVX-512 copy for everyone.
#pragma once

#include <cstdint>

#include "backend/matrix.h"
#include "core/pointwise.h"

namespace weft::kernel {

/// The rows of a GEMM micro-tile, on every instruction set.
inline constexpr int64_t kTileRows = 6;

/// A product whose right operand is packed and fits the L2 cache.
struct GemmBlock {
  int64_t m, n, k;
  /// Element `(i, p)` is at `i / kTileRows * aStripStride + i % kTileRows * aRowStride +
  /// p * aDepthStride`.
  const float* a;
  int64_t aStripStride, aRowStride, aDepthStride;
  const float* panels;
  float* c;
  int64_t cRowStride;
  float alpha;
  bool accumulate;
  const float* bias;
};

struct RowStatistics {
  float highest;
  float logOfShiftedSum;
  float sum;
};

/// `count` rows of `width` floats: rows `numbers[j]` of a matrix or, if that is null, its first.
struct RowList {
  const float* matrix;
  int64_t rowStride;
  const uint32_t* numbers;
  int64_t count, width;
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

struct Routines {
  void (*pointwise[kFnCount])(float* out, const float* a, const float* b, const float* c,
                              int64_t n);
  void (*fill)(float* out, float value, int64_t n);
  float (*fold)(Fold fold, float identity, const float* in, int64_t n);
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
  /// Rounds `n` floats into pairs of neighbours, or two rows of `n` into pairs. Zeros fill up an
  /// odd end, or stand for a null second row.
  void (*pairNeighbours)(const float* in, int64_t n, float* out);
  void (*pairRows)(const float* first, const float* second, int64_t n, float* out);
  void (*transpose)(const float* in, int64_t inStride, int64_t rows, int64_t columns, float* out,
                    int64_t outStride);

  RowStatistics (*rowStatistics)(const float* in, int64_t n);
  void (*softmax)(const float* in, int64_t n, float* out);
  void (*logSoftmax)(const float* in, int64_t n, float* out);
  void (*softmaxGrad)(const float* dy, const float* y, int64_t n, float* out);
  void (*logSoftmaxGrad)(const float* dy, const float* y, int64_t n, float* out);
  /// `out = factor * (softmax(in) - floor)`, from the row's statistics.
  void (*scaledSoftmax)(const float* in, int64_t n, RowStatistics row, float factor, float floor,
                        float* out);
  void (*norm)(const NormRow& row, const float* beta, float* out);
  void (*normGrad)(const NormRow& row, const float* dy, float* dx);
  /// The scaled dot product of `vector` with each row, and the weighted sum of the rows.
  void (*dotRows)(const RowList& rows, const float* vector, float scale, float* out);
  void (*mixRows)(const RowList& rows, const float* weights, float* out);

  WinogradTransforms winograd;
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
namespace avx512bf16 {
extern const Routines kRoutines;
}

}  // namespace weft::kernel
