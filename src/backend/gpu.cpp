#include "backend/gpu.h"

#include <dlfcn.h>

#include <cstdlib>

namespace weft {
namespace {

// A module is never unloaded: memory that it handed out calls back into it.
kernel::GpuModule& loadGpuModule() {
  const char* chosen = std::getenv("WEFT_GPU_MODULE");
  void* module = dlopen(chosen && *chosen != '\0' ? chosen : "$ORIGIN/libweft_cuda.so", RTLD_NOW);
  void* entry = module ? dlsym(module, "weftGpuModule") : nullptr;
  if (!entry) {
    throwError("the CUDA back end cannot be loaded; it is built only where nvcc is found ({})",
               dlerror());
  }
  return *reinterpret_cast<decltype(&weftGpuModule)>(entry)();
}

}  // namespace

size_t availableGpus() {
  try {
    return loadGpuModule().count();
  } catch (const Error&) {
    return 0;
  }
}

kernel::Gpu kernel::openGpu(size_t number) {
  try {
    GpuModule& module = loadGpuModule();
    if (number >= module.count()) throwError("the last GPU is number {}", module.count() - 1);
    return module.open(number);
  } catch (const Error& error) {
    throwError("cannot use GPU {}: {}", number, error.what());
  }
}

}  // namespace weft
