// Compiles a program's source into a library for the host. Its "machine code" is that library's
// handle. This takes a second, so it is done only where $WEFT_GPU_COMPILE is set.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "emulation.h"
#include "nvrtc.h"

struct EmulatedProgram {
  std::string source;
  std::vector<const char*> headerTexts, headerNames;
  std::string log{};
  void* library = nullptr;
};

namespace {

using Binder = void (*)(void** arguments, std::function<void()>& call);

constexpr const char* kBinder = R"(
extern "C" void bind_runCompiled(void** arguments, std::function<void()>& call) {
  call = emulation::boundCall(runCompiled, arguments);
})";

/// Where the machine has the real NVRTC, that must take the source too.
bool suitsNvrtc(EmulatedProgram& own, int count, const char* const* options) {
  void* nvrtc = *WEFT_NVRTC_FILE == '\0' ? nullptr : dlopen(WEFT_NVRTC_FILE, RTLD_NOW);
  if (!nvrtc) return true;
#define REAL(function) reinterpret_cast<decltype(&(function))>(dlsym(nvrtc, #function))
  nvrtcProgram program = nullptr;
  REAL(nvrtcCreateProgram)
  (&program, own.source.c_str(), "program.cu", static_cast<int>(own.headerTexts.size()),
   own.headerTexts.data(), own.headerNames.data());
  const bool isCompiled = REAL(nvrtcCompileProgram)(program, count, options) == NVRTC_SUCCESS;
  size_t bytes = 0;
  REAL(nvrtcGetProgramLogSize)(program, &bytes);
  own.log.resize(bytes);
  REAL(nvrtcGetProgramLog)(program, own.log.data());
  REAL(nvrtcDestroyProgram)(&program);
#undef REAL
  return isCompiled;
}

/// The library needs the emulation's threads, so it is linked with this module.
void* compileForHost(const std::string& source) {
  std::string folder = std::filesystem::temp_directory_path() / "weft-nvrtc-XXXXXX";
  if (!mkdtemp(folder.data())) return nullptr;
  std::ofstream(folder + "/program.cpp") << source << kBinder;
  Dl_info module{};
  dladdr(reinterpret_cast<const void*>(&compileForHost), &module);
  const std::string command = std::string(WEFT_HOST_COMPILER) + " -o '" + folder +
                              "/program.so' '" + folder + "/program.cpp' '" + module.dli_fname +
                              "'";
  // NOLINTNEXTLINE(bugprone-command-processor)
  void* library = std::system(command.c_str()) == 0
                      ? dlopen((folder + "/program.so").c_str(), RTLD_NOW)
                      : nullptr;
  std::filesystem::remove_all(folder);
  return library;
}

}  // namespace

const char* nvrtcGetErrorString(nvrtcResult /*status*/) { return "the call failed"; }

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* /*name*/,
                               int headers, const char* const* texts, const char* const* names) {
  *program = new EmulatedProgram{source, {texts, texts + headers}, {names, names + headers}};
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* options) {
  if (std::getenv("WEFT_GPU_COMPILE") && suitsNvrtc(*program, count, options))
    program->library = compileForHost(program->source);
  return program->library ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* bytes) {
  *bytes = sizeof program->library;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* code) {
  std::memcpy(code, static_cast<const void*>(&program->library), sizeof program->library);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* bytes) {
  *bytes = program->log.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) {
  program->log.copy(log, program->log.size());
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete *program;
  return NVRTC_SUCCESS;
}

cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* code, void* /*options*/,
                                void** /*values*/, unsigned /*count*/, void* /*libraryOptions*/,
                                void** /*libraryValues*/, unsigned /*libraryCount*/) {
  std::memcpy(static_cast<void*>(library), code, sizeof *library);
  return cudaSuccess;
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t* kernel, cudaLibrary_t library, const char* name) {
  *kernel = dlsym(library, (std::string("bind_") + name).c_str());
  return *kernel ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel,
                                void** arguments) {
  std::function<void()> call;
  reinterpret_cast<Binder>(const_cast<void*>(kernel))(arguments, call);
  const auto held = emulation::lock();
  ++emulation::counts().compiledLaunches;
  return emulation::launch(*config, kernel, std::move(call));
}
