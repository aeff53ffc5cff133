// A pointwise program in the form that a thread interprets, for four positions at a time. All
// threads take the same branches, so a short program still runs at the speed of memory.
#pragma once

#include "backend/cuda/stream.h"

namespace weft::kernel::cuda {

/// The results that a thread can keep for later, besides the last. More go to scratch memory.
inline constexpr int kSlots = 32;

struct Argument {
  /// The last two are dense arrays of those types.
  enum class Source : uint8_t { Number, Previous, Slot, Dense, Strided, Float16, BFloat16 };

  const void* data;
  float number;
  /// The number of the slot, or of the layout.
  uint16_t place;
  Source source;
};

struct ProgramStep {
  Argument arguments[3];
  void* out;
  Fn fn;
  uint8_t arity;
  /// Where the result is kept, or -1.
  int8_t slot;
  /// The type of the result, as the kind of dense array that would hold it.
  Argument::Source form;
};

/// The steps, and after them the layouts. Most fit in a kernel's argument, and so need no copy.
struct Program {
  const uint8_t* uploaded;
  int steps;
  int64_t firstPosition;
  alignas(16) uint8_t inlined[2048];
};

Program encode(Stream& stream, const Map& map);

}  // namespace weft::kernel::cuda
