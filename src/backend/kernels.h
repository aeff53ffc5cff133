// The kernel interface. A kernel is a plain struct of pointers, sizes and strides; arrays are
// contiguous float32 unless it says otherwise, and strides count elements.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "backend/instruction.h"
#include "backend/layout.h"
#include "backend/matrix.h"
#include "backend/number.h"
#include "core/convert.h"
#include "core/host_device.h"
#include "core/pointwise.h"
#include "core/quantized_matrix.h"
#include "core/weight_encoding.h"
#include "core/windows.h"
#include "weft/type.h"

namespace weft {
class ThreadPool;
}

namespace weft::kernel {

static_assert(kFloat32Type == Type::float32);

/// An input of a Map: an array, or a number if `data` is null.
struct Operand {
  const void* data = nullptr;
  /// Where each position of the Map lies in `data`; null if at that same position.
  const Layout* layout = nullptr;
  Number number;
  /// An array without a layout may also be of a 16-bit float.
  Type type = Type::float32;
};

/// Runs a pointwise program at each of `count` positions.
struct Map {
  int64_t count;
  std::span<const Operand> inputs;
  std::span<const Instruction> program;
  /// Where the inputs' layouts start counting.
  int64_t firstPosition = 0;
  /// If this points to 0 when its turn comes, a Map of its own does nothing.
  const float* condition = nullptr;
};

/// Folds the last value of `source`, seen as `[outer, extent, inner]`, over its middle axis.
struct Reduce {
  Map source;
  Fold fold;
  int64_t outer, extent, inner;
  Number scale;
  bool accumulate;
  float* out;
};

/// A running fold over the middle axis.
struct Scan {
  Fold fold;
  int64_t outer, extent, inner;
  bool reverse, exclusive;
  const float* in;
  float* out;
};

/// Copies, or for float32 adds, between two layouts of the same extents.
struct Copy {
  size_t elementSize;
  const void* from;
  Layout fromLayout;
  void* to;
  Layout toLayout;
  bool accumulate = false;
};

struct Cast {
  int64_t count;
  const void* from;
  Type fromType;
  void* to;
  Type toType;
};

/// An exact comparison in any plain type, giving 0 or 1 in that type.
struct Compare {
  Fn fn;
  Type type;
  int64_t count;
  const void* a;
  const void* b;
  void* out;
};

/// Links position `(o, j, i)` of a list `[outer, count, inner]` to position `(o, index, i)` of a
/// table `[outer, extent, inner]`. An index outside the table is an Error, on a GPU a late one.
struct Indexing {
  int64_t outer, count, inner, extent;
  const uint32_t* indices;
  /// Whether the indices vary with `o`, and with `i`; they always do with `j`.
  bool perOuter, perInner;
  size_t elementSize;
};

struct Gather {
  Indexing at;
  const void* table;
  void* list;
};

/// Writes, or for float32 adds, the list into the table, in the order of `j`.
struct Scatter {
  Indexing at;
  const void* list;
  void* table;
  bool accumulate;
};

/// The positions of each row's `k` best values; ties by position, and NaN counts as the largest.
struct TopK {
  int64_t rows, columns, k;
  bool descending;
  Type type;
  const void* in;
  uint32_t* out;
};

/// Uniform on `[0, 1)`, as a function of the key and the position.
struct Random {
  int64_t count;
  uint64_t key;
  float* out;
};

/// `c (+)= alpha * a * b + bias` for each of `batch` products. On a CPU an element of `c` is summed
/// in an order that depends on `k` alone.
struct Gemm {
  int64_t m, n, k;
  Matrix a, b;
  float* c;
  int64_t cRowStride;
  Number alpha = 1;
  bool accumulate = false;
  const float* bias = nullptr;
  int64_t batch = 1;
  /// What the operands are rounded to first; float16 only on a GPU. The sums are float32.
  Type operandType = Type::float32;
  /// Whether a GPU may round float32 operands to TF32.
  bool allowsTf32 = false;
  /// What Pack made of `b`, or null.
  const float* packedB = nullptr;
  /// Or what PackWeights made of it, in that encoding. There is then one product, the rows of `a`
  /// lie along memory, and a function of one operand may be applied to the result.
  const float* weights = nullptr;
  WeightEncoding encoding = kFloat32Weights;
  Fn activation = Fn::Identity;
  /// On a GPU these may be 16-bit floats, unless the product accumulates.
  Type cType = Type::float32;
  Type biasType = Type::float32;
};

/// Lays out a constant right operand in `packedFloats(pack)` floats. Float16 clamps it to its
/// range, and integers get their grids from the weights of each group. A product may then quantize
/// each row of its left operand as well. An encoding that the back end lacks is an Error.
struct PackWeights {
  WEFT_HOST_DEVICE const float* floats() const { return static_cast<const float*>(b.data); }
  WEFT_HOST_DEVICE float integerAt(int64_t row, int64_t column) const {
    const int64_t at = row * b.rowStride + column * b.columnStride;
    if (encoding.bits == 8) return static_cast<const int8_t*>(b.data)[at];
    return static_cast<const int16_t*>(b.data)[at];
  }
  /// What `b` is in the encodings of such a matrix.
  WEFT_HOST_DEVICE QuantizedMatrix quantized() const { return {k, n, encoding.bits, b.data}; }

  int64_t k, n;
  Matrix b;
  WeightEncoding encoding;
  /// If not 0, a column's range is that many standard deviations around its mean.
  float range = 0;
  /// With one grid for the whole matrix, `b` holds the integers already: the weights times this.
  /// Otherwise it is 0.
  float multiplier = 0;
  float* out = nullptr;
};

/// Reads some columns of what PackWeights made, each into a row of `out`.
struct UnpackColumns {
  int64_t k, n, count;
  const float* weights;
  WeightEncoding encoding;
  const uint32_t* columns;
  float* out;
};

/// The `k` largest of each row's log-softmax, in order, and their columns; ties by column.
struct TopKLogSoftmax {
  int64_t rows, columns, k;
  const float* logits;
  /// In place of those, a product with `weights` that gives them.
  const Gemm* product;
  /// Null, or for each column whether it gets minus infinity after the softmax.
  const float* excluded;
  /// For each row, `askedCount` columns that are left out of the best, and listed after them. One
  /// that is out of range has the logit 0.
  const uint32_t* asked;
  int64_t askedCount;
  float* values;
  uint32_t* positions;
};

/// Lays out the right operand of a Gemm in `packedFloats(pack)` floats.
struct Pack {
  int64_t k, n;
  Matrix b;
  Type operandType;
  float* out;
};

/// In the row kernels, `out` may be any input of its size.
struct Softmax {
  int64_t rows, columns;
  bool logarithm;
  const float* in;
  float* out;
};

/// A factor of 0 wins over an infinity or a NaN, so that what is masked or unused sends back 0.
struct SoftmaxGrad {
  int64_t rows, columns;
  bool logarithm;
  const float* dy;
  const float* y;
  float* out;
};

/// Also stores each row's maximum and the logarithm of its shifted sum in `statistics`.
struct CrossEntropy {
  int64_t rows, columns;
  Number smoothing;
  const float* logits;
  const uint32_t* labels;
  float* statistics;
  float* out;
  /// Of the logits and of their gradient. On a GPU it may be a 16-bit float.
  Type type = Type::float32;
};

/// A row whose `dy` is 0 gets zeros, whatever its logits.
struct CrossEntropyGrad {
  CrossEntropy forward;
  const float* dy;
  float* out;
};

/// Layer norm if `centered`, else RMS norm.
struct Norm {
  int64_t rows, columns;
  bool centered;
  Number eps;
  const float* x;
  const float* gamma;
  const float* beta;
  float* out;
};

/// The gradient of `x`.
struct NormGrad {
  Norm forward;
  const float* dy;
  float* out;
};

/// Rows that no sequence owns are never read, and get zeros.
struct Attention {
  /// Each of the `keyHeads` serves as many neighbouring `heads`.
  int64_t heads, keyHeads, headWidth;
  /// Bounds on what `starts` holds: the last two are the rows of `q`, and of `k` or `keyRows`.
  int64_t sequences, queries, keys;
  /// The number of sequences, and then each one's first query and first key, and where the last
  /// one's end. Only the kernel can read it, and it may differ from run to run.
  const uint32_t* starts;
  /// The row of `k` and `v` for each key, or null if they are in order.
  const uint32_t* keyRows;
  bool causal;
  /// 0, or the distance from a query's position at which keys are hidden.
  int64_t window;
  Number scale;
  /// 0, or the bound that a scaled score approaches as `cap * tanh(score / cap)`.
  float cap;
  float dropout;
  /// Two random words, or null without dropout.
  const uint32_t* seed;
  const float* q;
  const float* k;
  const float* v;
  /// Null, or what is added to the scaled scores: a row of keys at these strides for the sequence,
  /// the head and the query. A query whose scores are all minus infinity gets zeros.
  const float* mask;
  int64_t maskStrides[3];
  /// Null, or `[heads, 2, queries]` for the gradient: each query's highest score, and the logarithm
  /// of its shifted sum. Their sum would round to the first under a mask such as -1e9.
  float* statistics;
  float* out;
  /// Of `q`, `k`, `v`, `out` and their gradients. On a GPU it may be the `operandType`.
  Type type = Type::float32;
  /// What a GPU may round the operands of its products to, the softmax's weights among them.
  Type operandType = Type::float32;
  /// A bound on the queries of one sequence.
  int64_t longestQuery = 0;
};

struct AttentionGrad {
  Attention forward;
  const float* dy;
  float* dq;
  float* dk;
  float* dv;
  /// Null, or the gradient of the scaled scores: `[sequences, heads, longestQuery, longestKeys]`.
  float* dscores;
  int64_t longestKeys;
};

/// A convolution of `x`, which is `[images, rows, columns, inputs]`, into `out`, which is
/// `[images, rows, columns, outputs]`. The filters are `[taps, inputs / groups, outputs]`.
struct Convolution {
  Windows windows;
  int64_t inputs, outputs, groups;
  const float* x;
  const float* filters;
  float* out;
  /// As in a Gemm.
  Type operandType = Type::float32;
  bool allowsTf32 = false;
  /// What PackFilters made of the filters, if they need it.
  const float* packedFilters = nullptr;

  bool isDepthwise() const { return inputs == groups && outputs == groups; }
};

struct PackFilters {
  Convolution convolution;
  bool forInputGrad;
  float* out;
};

/// The gradient of `x`, which is also the transposed convolution of `dy`.
struct InputGrad {
  Convolution forward;
  const float* dy;
  float* out;
};

/// The gradient of the filters.
struct FilterGrad {
  Convolution forward;
  const float* dy;
  float* out;
};

/// Each window's maximum, per channel. Padding is left out.
struct MaxPool {
  Windows windows;
  int64_t channels;
  const float* x;
  float* out;
};

/// Gives `dy` to the first element of each window that is not below its maximum.
struct MaxPoolGrad {
  MaxPool forward;
  const float* dy;
  float* out;
};

// clang-format off
#define WEFT_KERNELS(X)                                                                         \
  X(Map) X(Reduce) X(Scan) X(Copy) X(Cast) X(Compare) X(Gather) X(Scatter) X(TopK) X(Random)    \
  X(Gemm) X(Pack) X(Softmax) X(SoftmaxGrad) X(CrossEntropy) X(CrossEntropyGrad) X(Norm)         \
  X(NormGrad) X(Attention) X(AttentionGrad) X(Convolution) X(PackFilters) X(InputGrad)          \
  X(FilterGrad) X(MaxPool) X(MaxPoolGrad) X(PackWeights) X(UnpackColumns) X(TopKLogSoftmax)
// clang-format on

class GpuKernels;
class RegionRunner;

/// A back end.
class Kernels {
 public:
  virtual ~Kernels() = default;

#define X(Kernel) virtual void run(const Kernel& kernel) = 0;
  WEFT_KERNELS(X)
#undef X

  virtual int64_t packedFloats(const Pack& pack) const = 0;
  virtual int64_t packedFloats(const PackWeights& pack) const = 0;
  /// The encoding in which these weights take the least room, and keep every bit.
  virtual WeightEncoding losslessEncoding(const float* weights, int64_t count) const = 0;
  /// 0 if the back end reads these filters as they are.
  virtual int64_t packedFloats(const PackFilters& pack) const = 0;
  /// Null if the back end gains nothing from fused regions.
  virtual RegionRunner* regionRunner() { return nullptr; }
  virtual GpuKernels* onGpu() { return nullptr; }
};

/// The back end of that name in `availableInstructionSets()`, working on `pool`.
std::unique_ptr<Kernels> makeKernels(const std::string& instructionSet, Type real,
                                     ThreadPool& pool);

}  // namespace weft::kernel
