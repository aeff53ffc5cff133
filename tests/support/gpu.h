// For the tests that need a GPU, or one of its stand-ins.
#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <functional>
#include <optional>

#include "support/graphs.h"

namespace weft::test {

/// How often `action` waits for the device's work. Only the strict device can tell.
inline std::optional<size_t> waitsOf(const std::function<void()>& action) {
  const char* file = std::getenv("WEFT_GPU_MODULE");
  void* module = file ? dlopen(file, RTLD_NOW) : nullptr;
  const auto waits =
      reinterpret_cast<size_t (*)()>(module ? dlsym(module, "weftStrictWaits") : nullptr);
  if (!waits) return std::nullopt;
  const size_t before = waits();
  action();
  return waits() - before;
}

}  // namespace weft::test

#define ONLY_ON_A_GPU() \
  if (!::weft::test::testsGpu()) GTEST_SKIP() << "WEFT_TEST_GPU names no GPU"
