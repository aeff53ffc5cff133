// The parts of weft that need a library that a machine may lack lie beside it, as modules.
#pragma once

#include <string>

namespace weft {

/// The address of a module's function, or an Error that starts with `failure`. A module is never
/// unloaded: what it handed out calls back into it.
void* moduleEntry(const std::string& file, const char* name, const char* failure);

/// The file of that name beside the library.
std::string moduleFile(const std::string& name);
/// The same, unless `$WEFT_GPU_MODULE` names a stand-in for all that concerns GPUs.
std::string gpuModuleFile(const std::string& name);

}  // namespace weft
