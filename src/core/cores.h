#pragma once

#include <cstddef>
#include <filesystem>

namespace weft {

/// How many cores the CPU quotas of a process's cgroups and their ancestors are worth, rounded up;
/// SIZE_MAX if there is no quota. `membership` is the process's list of cgroups.
size_t cgroupCoreLimit(const std::filesystem::path& membership, const std::filesystem::path& root);

}  // namespace weft
