// Counts the calls of operator new, which this program replaces.
#include <atomic>
#include <cstdlib>

#include "support/graphs.h"
#include "weft/weft.h"

#ifndef __SANITIZE_ADDRESS__  // under which the engine keeps no free lists

namespace {
std::atomic<size_t> allocations = 0;
}

void* operator new(size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*bytes*/) noexcept { std::free(memory); }

namespace weft::test {
namespace {

TEST(Allocations, AWarmTrainingStepMakesNone) {
  const Graph g = makeGraph({.threads = 1});
  const auto init = inits::uniform(-0.1f, 0.1f);
  const auto zeros = inits::zeros();
  const auto step = [&](int rows) {
    g->clear();
    const Expr w = g->param("w", {64, 64}, init);
    const Expr b = g->param("b", {1, 64}, init);
    Expr x = g->constant({rows, 64}, zeros) + b;
    for (int t = 0; t < 12; ++t) x = layerNorm(x + swish(affine(x, w, b)), b, b);
    const Expr loss = mean(cross_entropy(x, g->constant({rows}, zeros, Type::uint32)), 0);
    g->backprop();
    return loss->scalar();
  };
  for (const int rows : {3, 700}) {
    for (int warmUp = 0; warmUp < 3; ++warmUp) step(rows);
    const size_t before = allocations;
    step(rows);
    EXPECT_EQ(allocations - before, 0) << "with " << rows << " rows";
  }
}

TEST(Allocations, NewLengthsAndWarmAttentionMakeNone) {
  const Graph g = makeGraph({.inference = true, .threads = 1});
  AttentionLayout layout(g, {.sequences = 3, .queries = 40, .keys = 40});
  const Expr x = g->ones({40, 8});
  const auto step = [&](const Indices& lengths) {
    const size_t before = allocations;
    layout.set(lengths, lengths);
    const Expr y = packedAttention(x, x, x, layout, {.heads = 2});
    g->forward();
    return allocations - before;
  };
  for (int warmUp = 0; warmUp < 3; ++warmUp) step({2, 38});
  EXPECT_EQ(step({20, 1, 7}), 0);
}

}  // namespace
}  // namespace weft::test

#endif
