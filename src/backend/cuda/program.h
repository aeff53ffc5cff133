#pragma once

#include <map>

#include "backend/cuda/program_form.h"
#include "backend/cuda/stream.h"

namespace weft::kernel::cuda {

/// Makes one Program of kernels that all have `count` elements.
class Assembler {
 public:
  /// A step's result, or else an input.
  struct Value {
    Argument input;
    int step = -1;
  };

  Assembler(Stream& stream, int64_t count, const FusedRegion* region = nullptr)
      : stream_(stream), count_(count), region_(region) {}

  /// Returns the Map's last value, which is then that of the last step.
  Value add(const Map& map);
  void add(const Norm& norm);
  void add(const NormGrad& grad);
  void add(const Gather& gather);
  void addSum(const Value& value, float* partials);

  /// For a walk whose octets start anew after every `line` positions. It must precede `finish`.
  ProgramForm form(std::string_view walk, dim3 threads, int64_t line) const;
  /// For blocks of so many threads.
  Program finish(dim3 threads);

  Stream& stream() const { return stream_; }
  int64_t count() const { return count_; }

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
  bool hasWholeOctets(const Argument& argument) const;
  size_t codeBytes() const;
  /// For each step, the last that reads its result; 0 if none does.
  std::vector<int> lastReaders() const;
  std::vector<ProgramStep> withSlots(int available, int& used);

  Stream& stream_;
  int64_t count_;
  const FusedRegion* region_;
  int64_t firstPosition_ = 0;
  std::vector<Draft> drafts_;
  std::vector<Layout> layouts_;
  std::map<const void*, int> writers_;
};

// fused_regions.cu

/// Whether a fused region takes rows of that width. A lone kernel then runs as one too, so that its
/// bits are the same.
constexpr bool isRegionRow(int64_t width) {
  return width >= kNarrowestRegionRow && width <= kWidestRegionRow;
}
void runAsFusedRegion(Stream& stream, const Step& step, int64_t count);

// elementwise.cu

/// Runs an assembled program that has only functions.
void runFlat(Assembler& assembler, int64_t count, const float* condition = nullptr);

}  // namespace weft::kernel::cuda
