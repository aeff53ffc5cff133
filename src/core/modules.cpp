#include "core/modules.h"

#include <dlfcn.h>

#include <climits>
#include <cstdlib>

#include "weft/error.h"

namespace weft {

void* moduleEntry(const std::string& file, const char* name, const char* failure) {
  void* module = dlopen(file.c_str(), RTLD_NOW);
  void* entry = module ? dlsym(module, name) : nullptr;
  if (!entry) throwError("{} ({})", failure, dlerror());
  return entry;
}

// `$ORIGIN` would not do: under a tool that wraps dlopen, as NVIDIA's do, it is that tool's folder.
std::string moduleFile(const std::string& name) {
  Dl_info symbol{};
  void* library = nullptr;
  dladdr1(reinterpret_cast<const void*>(&moduleFile), &symbol, &library, RTLD_DL_LINKMAP);
  char folder[PATH_MAX] = ".";
  dlinfo(library, RTLD_DI_ORIGIN, static_cast<char*>(folder));
  return formatMessage("{}/{}", std::string(folder), name);
}

std::string gpuModuleFile(const std::string& name) {
  const char* chosen = std::getenv("WEFT_GPU_MODULE");
  return chosen && *chosen != '\0' ? chosen : moduleFile(name);
}

}  // namespace weft
