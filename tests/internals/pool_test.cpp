#include "core/pool.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "weft/error.h"

namespace weft {
namespace {

TEST(Pool, RandomBlocksAreAlignedNeverOverlapAndAllComeBack) {
  const auto pool = INew<Pool>();
  std::mt19937 random(1);
  struct Live {
    MemoryPiece::PtrType block;
    size_t bytes;
    uint8_t mark;
  };
  std::vector<Live> live;
  for (int step = 0; step < 5000; ++step) {
    if (live.size() < 200 && random() % 5 < 3) {
      const size_t bytes = random() % (size_t{1} << random() % 18);
      const Live& made =
          live.emplace_back(Live{pool->allocate(bytes), bytes, static_cast<uint8_t>(step)});
      ASSERT_EQ(reinterpret_cast<uintptr_t>(made.block->data()) % Pool::kAlignment, 0);
      std::memset(made.block->data(), made.mark, bytes);
    } else if (!live.empty()) {
      std::swap(live[random() % live.size()], live.back());
      const auto& [block, bytes, mark] = live.back();
      ASSERT_EQ(std::count(block->data(), block->data() + bytes, mark), bytes);
      live.pop_back();
    }
  }
  live.clear();
  EXPECT_EQ(pool->used(), 0);

  pool->mergeChunks();
  pool->forbidGrowth(true);
  EXPECT_EQ(pool->allocate(pool->size())->size(), pool->size());
  EXPECT_THROW(pool->allocate(pool->size() + 1), AllocationException);
}

TEST(Pool, ReusesTheBlockFreedLast) {
  const auto pool = INew<Pool>();
  std::vector<MemoryPiece::PtrType> blocks(5);
  for (auto& block : blocks) block = pool->allocate(5000);
  const uint8_t* last = blocks[1]->data();
  blocks[3].reset();
  blocks[1].reset();
  EXPECT_EQ(pool->allocate(5000)->data(), last);
}

TEST(Pool, ABlockKeepsItsPoolAlive) {
  const MemoryPiece::PtrType block = INew<Pool>()->allocate(64);
  std::memset(block->data(), 7, 64);
  EXPECT_EQ(block->data()[63], 7);
}

}  // namespace
}  // namespace weft
