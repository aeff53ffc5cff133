#include <gtest/gtest.h>

#include <cstdlib>

namespace weft::test {
namespace {

/// Freed workspace memory turns to NaN, so that a stale read cannot give a right answer.
class PoisonFreedMemory : public testing::Environment {
  void SetUp() override { ::setenv("WEFT_POISON", "1", 0); }
};

const testing::Environment* const kPoison =
    testing::AddGlobalTestEnvironment(new PoisonFreedMemory);

}  // namespace
}  // namespace weft::test
