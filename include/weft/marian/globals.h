// Small names that Marian programs use and weft itself does not need.
#pragma once

#include <cstddef>
#include <functional>

#include "weft/error.h"

#define ABORT(...) ::weft::throwError(__VA_ARGS__)
#define ABORT_IF(condition, ...)       \
  do {                                 \
    if (condition) ABORT(__VA_ARGS__); \
  } while (false)

namespace weft {

/// Turns on the engine's informational messages on stderr.
void createLoggers();

/// weft always throws.
inline void setThrowExceptionOnAbort(bool /*throwInstead*/) {}
inline bool getThrowExceptionOnAbort() { return true; }

/// Empty. Marian's examples say `using namespace data`.
namespace data {}

namespace util {

template <class T>
using hash = std::hash<T>;

template <class T>
void hash_combine(size_t& seed, const T& value) {
  seed = (seed ^ std::hash<T>()(value)) * 0x9e3779b97f4a7c15;
  seed = (seed ^ (seed >> 32)) + 1;
}

}  // namespace util
}  // namespace weft
