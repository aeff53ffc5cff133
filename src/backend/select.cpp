// Which back ends this machine can run.
#include <sys/auxv.h>

#include "backend/cpu/cpu_kernels.h"
#include "weft/backend.h"

namespace weft {
namespace {

struct CpuTarget {
  const char* name;
  const kernel::Routines* routines;
};

std::vector<CpuTarget> availableTargets() {
  using namespace kernel;
  std::vector<CpuTarget> targets{{"portable", &portable::kRoutines}};
#ifdef __aarch64__
  targets.push_back({"neon", &neon::kRoutines});
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0)
    targets.push_back({"neondot", &neondot::kRoutines});
#else
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    targets.push_back({"avx2", &avx2::kRoutines});
  if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512dq") ||
      !__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512vl"))
    return targets;
  targets.push_back({"avx512", &avx512::kRoutines});
  if (!__builtin_cpu_supports("avx512vnni")) return targets;
  targets.push_back({"avx512vnni", &avx512vnni::kRoutines});
  if (__builtin_cpu_supports("avx512bf16"))
    targets.push_back({"avx512bf16", &avx512bf16::kRoutines});
#endif
  return targets;
}

}  // namespace

std::vector<std::string> availableInstructionSets() {
  std::vector<std::string> names{"reference"};
  for (const CpuTarget& target : availableTargets()) names.emplace_back(target.name);
  return names;
}

std::unique_ptr<kernel::Kernels> kernel::makeKernels(const std::string& instructionSet, Type real,
                                                     ThreadPool& pool) {
  if (instructionSet == "reference") return std::make_unique<ReferenceKernels>(real);
  for (const CpuTarget& target : availableTargets()) {
    if (target.name != instructionSet) continue;
    if (real != Type::float32)
      throwError("a graph in {} runs only on the instruction set 'reference'", real);
    return std::make_unique<CpuKernels>(*target.routines, pool);
  }
  std::string list;
  for (const std::string& name : availableInstructionSets()) list += " " + name;
  throwError("instruction set '{}' is not one that this machine has:{}", instructionSet, list);
}

}  // namespace weft
