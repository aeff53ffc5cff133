// Pointwise programs and pipelines in the form that a thread interprets, for eight positions at a
// time. All threads take the same branches, so a short program still runs at the speed of memory.
#pragma once

#include <map>

#include "backend/cuda/stream.h"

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

  size_t sharedBytes(dim3 threads) const;
};

/// Makes one Program of kernels that all have `count` elements.
class Assembler {
 public:
  /// A step's result, or else an input.
  struct Value {
    Argument input;
    int step = -1;
  };

  Assembler(Stream& stream, int64_t count, const Pipeline* pipeline = nullptr)
      : stream_(stream), count_(count), pipeline_(pipeline) {}

  /// Returns the Map's last value, which is then that of the last step.
  Value add(const Map& map);
  void add(const Norm& norm);
  void add(const NormGrad& grad);
  void add(const Gather& gather);
  void addSum(const Value& value, float* partials);

  /// For blocks of so many threads.
  Program finish(dim3 threads);

 private:
  struct Draft {
    ProgramStep step;
    /// For each argument, the step that gives it, or -1.
    int sources[3];
  };

  /// What the array holds by now, which spares loading it if a step has written it.
  Value array(const void* data, Type type = Type::float32) const;
  Value operand(const Operand& input);
  Value append(ProgramStep step, std::span<const Value> arguments, void* out);
  /// For each step, the last that reads its result; 0 if none does.
  std::vector<int> lastReaders() const;
  std::vector<ProgramStep> withSlots(int available, int& used);

  Stream& stream_;
  int64_t count_;
  const Pipeline* pipeline_;
  int64_t firstPosition_ = 0;
  std::vector<Draft> drafts_;
  std::vector<Layout> layouts_;
  std::map<const void*, int> writers_;
};

// pipelines.cu

/// Whether a pipeline takes rows of that width. A lone kernel then runs as one too, so that its
/// bits are the same.
constexpr bool isPipelineRow(int64_t width) {
  return width >= kNarrowestPipelineRow && width <= kWidestPipelineRow;
}
void runAsPipeline(Stream& stream, const Step& step, int64_t count);

// elementwise.cu

/// Runs an assembled program that has only functions.
void runFlat(Assembler& assembler, int64_t count, const float* condition = nullptr);

}  // namespace weft::kernel::cuda
