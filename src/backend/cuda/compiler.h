// Programs that run often are compiled by NVRTC, on a thread of its own. Nothing waits for that:
// the interpreter gives the same bits meanwhile, and wherever NVRTC cannot serve.
#pragma once

#include <functional>
#include <set>

#include "backend/cuda/program_form.h"

namespace weft::kernel::cuda {

/// A form's way to its kernel. It lasts as long as the process.
struct Compilation;

/// The forms for which a CUDA graph holds the interpreter.
class InterpretedForms {
 public:
  /// Has them compiled, once the CUDA graph has come back often enough.
  void noteReplay();
  /// Whether none is left to compile, and some have a kernel.
  bool areCompiled() const;

 private:
  friend class CompiledPrograms;

  std::set<Compilation*> forms_;
  size_t replays_ = 0;
};

/// A graph's access to the compiled programs of the process. It reads `$WEFT_GPU_COMPILE`.
class CompiledPrograms {
 public:
  explicit CompiledPrograms(int architecture);
  CompiledPrograms(const CompiledPrograms&) = delete;
  CompiledPrograms& operator=(const CompiledPrograms&) = delete;
  ~CompiledPrograms();

  /// For a launch over `count` positions. Null if that has to be interpreted.
  const void* kernelFor(ProgramForm form, int64_t count);
  /// Calls `launch`, and tells which of its programs were interpreted.
  InterpretedForms watch(const std::function<void()>& launch);

 private:
  enum class Policy { never, whenHot, always };

  int architecture_;
  Policy policy_;
  InterpretedForms* watched_ = nullptr;
};

}  // namespace weft::kernel::cuda
