// Which back ends this machine can run.
#include <algorithm>

#include "backend/cpu/cpu_kernels.h"
#include "weft/backend.h"

namespace weft {

std::vector<std::string> availableInstructionSets() {
  std::vector<std::string> names{"reference", "portable"};
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) names.emplace_back("avx2");
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
    names.emplace_back("avx512");
    if (!__builtin_cpu_supports("avx512vnni")) return names;
    names.emplace_back("avx512vnni");
    if (__builtin_cpu_supports("avx512bf16")) names.emplace_back("avx512bf16");
  }
  return names;
}

std::unique_ptr<kernel::Kernels> kernel::makeKernels(const std::string& instructionSet, Type real,
                                                     ThreadPool& pool) {
  const std::vector<std::string> available = availableInstructionSets();
  if (std::ranges::find(available, instructionSet) == available.end()) {
    std::string list;
    for (const std::string& name : available) list += " " + name;
    throwError("instruction set '{}' is not one that this machine has:{}", instructionSet, list);
  }
  if (instructionSet == "reference") return std::make_unique<ReferenceKernels>(real);
  if (real != Type::float32)
    throwError("a graph in {} runs only on the instruction set 'reference'", real);
  if (instructionSet == "avx512bf16")
    return std::make_unique<CpuKernels>(avx512bf16::kRoutines, pool);
  if (instructionSet == "avx512vnni")
    return std::make_unique<CpuKernels>(avx512vnni::kRoutines, pool);
  if (instructionSet == "avx512") return std::make_unique<CpuKernels>(avx512::kRoutines, pool);
  if (instructionSet == "avx2") return std::make_unique<CpuKernels>(avx2::kRoutines, pool);
  return std::make_unique<CpuKernels>(portable::kRoutines, pool);
}

}  // namespace weft
