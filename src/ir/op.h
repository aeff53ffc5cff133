// The primitives. Every public operator is one of them or a composition of them.
#pragma once

#include <cstdint>

#include "core/pointwise.h"
#include "core/weight_encoding.h"

namespace weft::ir {

class Gradient;
struct Node;

/// What a gradient rule reads, as bits: bit `i` is input `i`.
using Saves = uint32_t;
inline constexpr Saves kOutput = 1U << 31;
inline constexpr Saves kFurtherOutputs = 1U << 30;
inline constexpr Saves kEveryInput = kFurtherOutputs - 1;

/// A primitive's row. Its builder, which works out the shape, stands beside it in ops/.
struct OpRow {
  const char* label;
  /// Null if the result is never trainable.
  void (*differentiate)(Gradient& g) = nullptr;
  /// `forward()` runs before any gradient node exists, and must already know what to keep.
  Saves (*saves)(const Node& node) = nullptr;
  /// Whether the kernel can add its result to an array of the type that the graph computes in.
  bool accumulates = false;
};

// clang-format off
#define WEFT_OPS(X)                                                                            \
  X(Param) X(Constant) X(Host) X(User) X(Output)                           /* ops/host.cpp */      \
  X(Pointwise) X(Compare) X(Cast)                                          /* ops/pointwise.cpp */ \
  X(View) X(Detach) X(Expand) X(Transpose) X(Slice) X(Pad) X(Paste) X(Concat) /* ops/shape.cpp */  \
  X(Gather) X(ScatterAdd) X(Scatter) X(WriteRows) X(TopK) X(TopKLogSoftmax) /* ops/selection.cpp */ \
  X(Reduce) X(Scan)                                                        /* ops/reduce.cpp */    \
  X(Gemm) X(PackedRows)                                                    /* ops/gemm.cpp */      \
  X(Softmax) X(SoftmaxGrad) X(CrossEntropy) X(CrossEntropyGrad) X(Norm) X(NormGrad) /* ops/rows.cpp */ \
  X(Attention) X(AttentionGrad)                                            /* ops/attention.cpp */ \
  X(AttentionGradients)                                                    /* ops/attention_second.cpp */ \
  X(Convolution) X(InputGrad) X(FilterGrad) X(MaxPool) X(MaxPoolGrad)      /* ops/windows.cpp */

#define X(Name) Name,
enum class Op : uint8_t { WEFT_OPS(X) };
#undef X

#define X(Name) extern const OpRow k##Name##Row;
WEFT_OPS(X)
#undef X

#define X(Name) &k##Name##Row,
inline constexpr const OpRow* kOpRows[] = {WEFT_OPS(X)};
#undef X
// clang-format on

inline const OpRow& rowOf(Op op) { return *kOpRows[static_cast<int>(op)]; }

template <Saves saves>
Saves always(const Node& /*node*/) {
  return saves;
}

/// Each of two factors, if the other is trainable.
Saves savesOfProduct(const Node& node);

// The arguments of each primitive. They have no padding, because nodes are compared by their bytes.
#pragma pack(push, 1)

/// The operands are the inputs in order, but for the slots that hold a number.
struct PointwiseArgs {
  double numbers[3];
  Fn fn;
  uint8_t numberSlots;
};
/// A node's own value is the first result of its kernel, and the others count from 1.
struct OutputArgs {
  int number;
};
struct ViewArgs {
  int64_t offset;
};

struct DetachArgs {
  /// A Detach is lowered as a view of all its input.
  ViewArgs view;
  /// Differs between nodes that must not be merged.
  uint64_t serial;
};
struct TransposeArgs {
  int8_t axes[8];
};
/// Of Slice, Pad and Paste: the smaller array's place along an axis of the larger.
struct SliceArgs {
  int axis, begin, step;
};
/// Of Concat, Gather, ScatterAdd, Scatter and WriteRows.
struct AxisArgs {
  int axis;
};
struct TopKArgs {
  bool descending;
};
/// Folds the input's axes from `first` up to, but not including, `last`.
struct ReduceArgs {
  int first, last;
  double scale;
  Fold fold;
};
struct ScanArgs {
  int axis;
  Fold fold;
  bool reverse, exclusive;
};
/// An operand with only one matrix serves the whole batch. A third input is the bias.
struct GemmArgs {
  int batch, m, n, k;
  double scale;
  bool transA, transB;
  /// Of a constant right operand. Unless it is lossless, there is one product and no `transA`.
  WeightEncoding encoding;
  float quantizeRange;
};
struct SoftmaxArgs {
  bool logarithm;
};
struct CrossEntropyArgs {
  double smoothing;
};
struct NormArgs {
  double eps;
  bool centered;
};
/// The inputs are q, k, v and the starts, and then those that it has of the key rows, the mask and
/// the seed of its dropout. AttentionGrad has the same, and after them the result, its statistics
/// and its gradient. Its outputs are the gradients of q, k, v and the scores.
///
/// An Output has no gradient, so `grad` lays those of q, k, v and perhaps the mask end to end, and
/// passes them through an AttentionGradients. After Attention's inputs, that node has the result's
/// gradient and the joined gradients, which are its value.
struct AttentionArgs {
  double scale;
  float dropout, cap;
  int window;
  /// Bounds on the queries and keys of one sequence, and so the extents of the scores.
  int longestQuery, longestKeys;
  /// These four share a word, so that the struct fits into `Args`.
  int heads : 29;
  bool causal : 1, hasKeyRows : 1, hasMask : 1;

  static constexpr int kMostHeads = (1 << 28) - 1;
  bool hasSeed() const { return dropout > 0; }
  static constexpr int kStartsInput = 3, kKeyRowsInput = 4;
  int maskInput() const { return kKeyRowsInput + (hasKeyRows ? 1 : 0); }
  int seedInput() const { return maskInput() + (hasMask ? 1 : 0); }
  int resultInput() const { return seedInput() + (hasSeed() ? 1 : 0); }
  int statisticsInput() const { return resultInput() + 1; }
  int dyInput() const { return resultInput() + 2; }
};
/// The fields are a WindowAxis's.
struct SlideArgs {
  int taps, stride, dilation, padding;
};
struct WindowArgs {
  SlideArgs down, across;
};

#pragma pack(pop)

}  // namespace weft::ir
