#include <nvrtc.h>

#include <atomic>
#include <cstdlib>
#include <deque>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "backend/cuda/compiler.h"
#include "backend/cuda/launch.h"

namespace weft::kernel::cuda {

struct Compilation {
  enum class State { cold, queued, compiled, failed };

  const ProgramForm* form = nullptr;
  int architecture = 0;
  std::atomic<State> state = State::cold;
  /// The compiler's mutex guards these. The result is the machine code, or why there is none.
  int64_t heat = 0;
  std::string result;
  const void* kernel = nullptr;
};

namespace {

using CompileState = Compilation::State;

/// The text of nvrtc_prelude.h with all that walks.h includes, and that of core/pointwise.def.
constexpr const char* kHeaderTexts[] = {
#include "nvrtc_headers.inc"
};
constexpr const char* kHeaderNames[] = {"backend/cuda/walks.h", "core/pointwise.def"};

/// The machine code, or else NVRTC's complaint.
std::pair<CompileState, std::string> compileForm(const ProgramForm& form, int architecture) {
  nvrtcProgram program = nullptr;
  nvrtcResult status = nvrtcCreateProgram(&program, sourceOf(form).c_str(), "program.cu",
                                          std::size(kHeaderNames), kHeaderTexts, kHeaderNames);
  if (status != NVRTC_SUCCESS) return {CompileState::failed, nvrtcGetErrorString(status)};
  const std::string target = formatMessage("--gpu-architecture=sm_{}", architecture);
  const char* options[] = {target.c_str(), "--std=c++20", "--fmad=false", "-default-device"};
  status = nvrtcCompileProgram(program, std::size(options), options);
  const bool isCompiled = status == NVRTC_SUCCESS;
  size_t bytes = 0;
  (isCompiled ? nvrtcGetCUBINSize : nvrtcGetProgramLogSize)(program, &bytes);
  std::string result(bytes, '\0');
  (isCompiled ? nvrtcGetCUBIN : nvrtcGetProgramLog)(program, result.data());
  nvrtcDestroyProgram(&program);
  return {isCompiled ? CompileState::compiled : CompileState::failed, result};
}

/// Null if the driver refuses it. It serves every GPU of the architecture.
const void* loadKernel([[maybe_unused]] const std::string& machineCode) {
#if CUDART_VERSION >= 12080
  cudaLibrary_t library = nullptr;
  cudaKernel_t kernel = nullptr;
  if (cudaLibraryLoadData(&library, machineCode.data(), nullptr, nullptr, 0, nullptr, nullptr, 0) ==
          cudaSuccess &&
      cudaLibraryGetKernel(&kernel, library, kCompiledKernel) == cudaSuccess)
    return kernel;
  cudaGetLastError();
#endif
  return nullptr;
}

class Compiler {
 public:
  /// Never destroyed: a program's static graph may outlive it.
  static Compiler& instance() {
    static auto& compiler = *new Compiler;
    return compiler;
  }

  /// Null once there are more forms than any model has.
  Compilation* find(ProgramForm form, int architecture) {
    constexpr size_t kMostForms = 16384;
    const std::lock_guard lock(mutex_);
    std::pair key(architecture, std::move(form));
    auto found = forms_.find(key);
    if (found != forms_.end()) return &found->second;
    if (forms_.size() == kMostForms) return nullptr;
    found = forms_.try_emplace(std::move(key)).first;
    found->second.form = &found->first.second;
    found->second.architecture = architecture;
    return &found->second;
  }

  /// Queues the form once its heat, with this much more, is `kHot`.
  void warm(Compilation& own, int64_t heat) {
    const std::lock_guard lock(mutex_);
    own.heat += heat;
    if (own.state != CompileState::cold || own.heat < kHot) return;
    own.state = CompileState::queued;
    queue_.push_back(&own);
    if (std::exchange(isWorking_, true)) return;
    if (worker_.joinable()) worker_.join();
    worker_ = std::thread([this] { work(); });
  }

  void compile(Compilation& own) {
    auto [state, result] = compileForm(*own.form, own.architecture);
    const std::lock_guard lock(mutex_);
    if (own.state == CompileState::compiled) return;
    own.result = std::move(result);
    own.state = state;
  }

  /// Null while the form is not compiled.
  const void* kernelOf(Compilation& own) {
    if (own.state != CompileState::compiled) return nullptr;
    const std::lock_guard lock(mutex_);
    if (!own.kernel) own.kernel = loadKernel(own.result);
    if (own.kernel) return own.kernel;
    own.result = "the driver cannot load its machine code";
    own.state = CompileState::failed;
    return nullptr;
  }

  std::string failureOf(const Compilation& own) {
    const std::lock_guard lock(mutex_);
    return own.result;
  }

  // NVRTC must not be at work while the process ends and destroys its static variables. So it rests
  // when the last graph ends, or else as early as an exit lets it.
  void addGraph() { ++graphs_; }
  void removeGraph() {
    if (--graphs_ == 0) rest();
  }

  /// So many small launches lose about a millisecond to the interpreter.
  static constexpr int64_t kHot = 256;

 private:
  Compiler() {
    std::atexit([] { instance().rest(); });
  }

  void work() {
    std::unique_lock lock(mutex_);
    while (!queue_.empty()) {
      Compilation& next = *queue_.front();
      queue_.pop_front();
      lock.unlock();
      compile(next);
      lock.lock();
    }
    isWorking_ = false;
  }

  void rest() {
    std::unique_lock lock(mutex_);
    for (Compilation* own : std::exchange(queue_, {})) {
      if (own->state == CompileState::queued) own->state = CompileState::cold;
    }
    std::thread worker = std::move(worker_);
    lock.unlock();
    if (worker.joinable()) worker.join();
  }

  std::mutex mutex_;
  std::map<std::pair<int, ProgramForm>, Compilation> forms_;
  std::deque<Compilation*> queue_;
  std::thread worker_;
  bool isWorking_ = false;
  std::atomic<size_t> graphs_ = 0;
};

}  // namespace

void InterpretedForms::noteReplay() {
  constexpr size_t kHotReplays = 8;
  if (++replays_ != kHotReplays) return;
  for (Compilation* own : forms_) Compiler::instance().warm(*own, Compiler::kHot);
}

bool InterpretedForms::areCompiled() const {
  const auto isIn = [](CompileState state) {
    return [=](const Compilation* own) { return own->state == state; };
  };
  return std::ranges::any_of(forms_, isIn(CompileState::compiled)) &&
         std::ranges::none_of(forms_, isIn(CompileState::queued)) &&
         std::ranges::none_of(forms_, isIn(CompileState::cold));
}

CompiledPrograms::CompiledPrograms(int architecture) : architecture_(architecture) {
  const char* given = std::getenv("WEFT_GPU_COMPILE");
  const std::string name = given && *given != '\0' ? given : "hot";
  if (name != "never" && name != "hot" && name != "always")
    throwError("WEFT_GPU_COMPILE is '{}', but must be never, hot or always", name);
  policy_ = name == "hot" ? Policy::whenHot : (name == "always" ? Policy::always : Policy::never);
  // Turing has no instruction for bfloat16, and an older runtime cannot load machine code.
  if (architecture < 80 || CUDART_VERSION < 12080) policy_ = Policy::never;
  Compiler::instance().addGraph();
}

CompiledPrograms::~CompiledPrograms() { Compiler::instance().removeGraph(); }

const void* CompiledPrograms::kernelFor(ProgramForm form, int64_t count) {
  // A longer program would keep NVRTC, and so the end of the process, waiting for seconds.
  constexpr size_t kMostSteps = 64;
  constexpr int64_t kPositionsOfSmallLaunch = 1 << 16;
  if (policy_ == Policy::never || form.steps.size() > kMostSteps) return nullptr;
  Compiler& compiler = Compiler::instance();
  Compilation* own = compiler.find(std::move(form), architecture_);
  if (!own) return nullptr;
  if (policy_ == Policy::always && own->state != CompileState::compiled) compiler.compile(*own);
  if (const void* kernel = compiler.kernelOf(*own)) return kernel;
  if (policy_ == Policy::always)
    throwError("NVRTC cannot compile a program: {}", compiler.failureOf(*own).c_str());
  compiler.warm(*own, 1 + count / kPositionsOfSmallLaunch);
  if (watched_) watched_->forms_.insert(own);
  return nullptr;
}

InterpretedForms CompiledPrograms::watch(const std::function<void()>& launch) {
  InterpretedForms interpreted;
  struct Undo {
    InterpretedForms*& watched;
    ~Undo() { watched = nullptr; }
  } const undo{watched_ = &interpreted};
  launch();
  return interpreted;
}

}  // namespace weft::kernel::cuda
