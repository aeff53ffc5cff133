#include "core/recycled.h"

#include <gtest/gtest.h>
#include <malloc.h>

#include <array>
#include <memory>
#include <thread>
#include <vector>

namespace weft {
namespace {

struct Kilobyte final : Recycled<Kilobyte> {
  std::array<size_t, 128> words;
};

TEST(Recycled, AThreadKeepsNothingThatAnotherHasMade) {
  const size_t before = mallinfo2().uordblks;
  std::vector<std::unique_ptr<Kilobyte>> objects(10000);
  std::jthread([&] {
    for (auto& object : objects) object = std::make_unique<Kilobyte>();
  }).join();
  objects.clear();
  EXPECT_LT(mallinfo2().uordblks, before + 1000 * sizeof(Kilobyte));
}

}  // namespace
}  // namespace weft
