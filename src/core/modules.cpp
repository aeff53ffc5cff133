#include "core/modules.h"

#include <dlfcn.h>

#include <cstdlib>

#include "weft/error.h"

namespace weft {

void* moduleEntry(const std::string& file, const char* name, const char* failure) {
  void* module = dlopen(file.c_str(), RTLD_NOW);
  void* entry = module ? dlsym(module, name) : nullptr;
  if (!entry) throwError("{} ({})", failure, dlerror());
  return entry;
}

std::string gpuModuleFile(const std::string& file) {
  const char* chosen = std::getenv("WEFT_GPU_MODULE");
  return chosen && *chosen != '\0' ? chosen : file;
}

}  // namespace weft
