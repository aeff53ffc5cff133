#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>

#include "support/graphs.h"

namespace weft::test {
namespace {

/// Freed workspace memory turns to NaN, so that a stale read cannot give a right answer.
class PoisonFreedMemory : public testing::Environment {
  void SetUp() override { ::setenv("WEFT_POISON", "1", 0); }
};

const testing::Environment* const kPoison =
    testing::AddGlobalTestEnvironment(new PoisonFreedMemory);

/// Without the GPU that it is to test, a program reports that it skipped.
class RequireTheGpu : public testing::Environment {
  void SetUp() override {
    try {
      makeGraph();
    } catch (const Error& error) {
      if (!testsGpu()) throw;
      std::cerr << "Skipped: " << error.what() << '\n';
      std::exit(77);
    }
  }
};

const testing::Environment* const kGpu = testing::AddGlobalTestEnvironment(new RequireTheGpu);

}  // namespace
}  // namespace weft::test
