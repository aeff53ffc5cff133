// Pointwise programs and fused regions in the form that a thread runs, for eight positions at a
// time.
#pragma once

#include "backend/cuda/index_check.h"
#include "core/pointwise.h"

namespace weft::kernel::cuda {

/// A float type, in a byte.
enum class Format : uint8_t { Float32, Float16, BFloat16 };

struct Argument {
  /// `Row` is one row for all, and `Scalar` one element.
  enum class Source : uint8_t { Number, Previous, Slot, Dense, Strided, Row, Scalar };

  const void* data;
  float number;
  /// The number of the slot, or of the layout.
  uint16_t place;
  Source source;
  Format format;
};

struct ProgramStep {
  /// All but the first need a team for each row.
  enum class Kind : uint8_t {
    Function,
    /// Of x, gamma and beta.
    Norm,
    /// Of x, gamma and dy.
    NormGrad,
    /// Its arguments point to the table and to the indices.
    Gather,
    /// Over the block's rows, into its own row of `out`.
    Sum
  };

  Argument arguments[3];
  void* out;
  /// A norm's epsilon, and the rows of a Gather's table.
  float eps;
  uint32_t extent;
  Kind kind;
  Fn fn;
  uint8_t arity;
  /// Where in shared memory the result is kept, or -1.
  int8_t slot;
  Format format;
  bool centered;
};

/// The steps, and after them the layouts. Most fit in a kernel's argument, and so need no copy.
struct Program {
  const uint8_t* uploaded;
  int steps;
  int slots;
  int64_t firstPosition;
  IndexCheck indices;
  alignas(16) uint8_t inlined[3072];
};

}  // namespace weft::kernel::cuda
