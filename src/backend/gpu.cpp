#include "backend/gpu.h"

#include "core/modules.h"

namespace weft {
namespace {

kernel::GpuModule& loadGpuModule() {
  return *reinterpret_cast<decltype(&weftGpuModule)>(
      moduleEntry(gpuModuleFile("libweft_cuda.so"), "weftGpuModule",
                  "the CUDA back end cannot be loaded; it is built only where nvcc is found, and "
                  "the wheel and the tarball lack it"))();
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
