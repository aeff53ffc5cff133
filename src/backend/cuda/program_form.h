// All that a program's machine code depends on. Its addresses, numbers and sizes are arguments.
#pragma once

#include <array>
#include <compare>
#include <string>
#include <string_view>
#include <vector>

#include "backend/cuda/bytecode.h"

namespace weft::kernel::cuda {

struct ArgumentForm {
  auto operator<=>(const ArgumentForm&) const = default;

  /// `Slot` for the result of any earlier step.
  Argument::Source source;
  Format format;
  /// Of that step, or else of the input. Inputs are numbered in the order of their first use.
  int number;
};

struct StepForm {
  auto operator<=>(const StepForm&) const = default;

  ProgramStep::Kind kind;
  Fn fn;
  Format format;
  uint8_t arity;
  bool centered, isStored;
  std::array<ArgumentForm, 3> arguments{};
};

struct ProgramForm {
  auto operator<=>(const ProgramForm&) const = default;

  /// The name of one in walks.h, and the shape of its blocks.
  std::string_view walk;
  unsigned lanes, warps;
  bool hasWholeOctets, isUploaded;
  std::vector<StepForm> steps{};
};

/// The name of the kernel in `sourceOf`. It takes the Program and the walk.
inline constexpr const char* kCompiledKernel = "runCompiled";

/// CUDA C++ that includes nothing but "backend/cuda/walks.h".
std::string sourceOf(const ProgramForm& form);

}  // namespace weft::kernel::cuda
