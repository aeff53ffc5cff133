// Counts the calls of operator new, which this program replaces.
#include <atomic>
#include <cstdlib>

#include "support/graphs.h"
#include "weft/nmt.h"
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

TEST(Allocations, ARunOfAPlanMakesNone) {
  for (const int rows : {3, 700}) {
    const Graph g = makeGraph({.threads = 1});
    const Expr x = g->zeros({rows, 64});
    const Floats batch = randomFloats(x->shape(), 1);
    Expr loss;
    Plan step = g->capture([&] {
      const Expr w = g->param("w", {64, 64}, inits::glorotUniform());
      const Expr h = dropout(swish(dot(x, w)), 0.1f) + g->constant({1, 64}, inits::normal());
      const Expr y = attention(h, h, h, {.heads = 2, .causal = true, .dropout = 0.1f});
      loss = mean(cross_entropy(y, g->zeros({rows}, Type::uint32)), 0);
      g->backprop();
    });
    size_t before = 0;
    for (int run = 0; run < 2; ++run) {
      before = allocations;
      x->val()->set(batch);
      step.run();
      loss->scalar();
    }
    EXPECT_EQ(allocations - before, 0) << "with " << rows << " rows";
  }
}

TEST(Allocations, ARunWithShapesThatWereSeenBeforeMakesNone) {
  const Graph g = makeGraph({.threads = 1});
  const Floats batch = randomFloats(size_t{8} * 64, 1);
  BoundedPlan plan(g, {g->zeros({8, 64})}, [&](const std::vector<Expr>& in) {
    const Expr loss = total(tanh(dot(in[0], g->param("w", {64, 64}, inits::glorotUniform()))));
    g->backprop();
    return loss;
  });
  size_t before = 0;
  for (int round = 0; round < 2; ++round) {
    before = allocations;
    for (const int rows : {3, 8, 5}) {
      plan.input(0, {rows, 64})->set(batch.data(), batch.data() + ptrdiff_t{rows} * 64);
      plan.run()->scalar();
    }
  }
  EXPECT_EQ(allocations - before, 0);
}

#ifdef WEFT_HAS_TOOLKIT

TEST(Allocations, ADecodingStepMakesNone) {
  const std::string oracle = WEFT_SOURCE_DIR "/tests/marian/oracle/";
  const Graph g = makeGraph({.inference = true, .threads = 1});
  nmt::Options options(nmt::Command::translate);
  const Ptr<nmt::Model> model = nmt::loadModel(oracle + "transformer.npz", g, options);
  constexpr int kLength = 20;
  nmt::BeamSearch search(
      {{model}}, g, nmt::Vocabulary(oracle + "vocab.yml"),
      {.beamSize = 3, .noRepeatNgram = 4, .minLength = kLength, .maxLength = kLength});
  size_t made = 0;
  size_t finished = 0;
  // The first round captures. In each, the first step encodes and the last hands over the results.
  for (int round = 0; round < 2; ++round) {
    for (const nmt::Sentence& source : {nmt::Sentence{5, 6, 7, 0}, {8, 9, 0}})
      search.add({source, {}, [&](const auto& /*hypotheses*/) { ++finished; }});
    for (int step = 0; step < 2; ++step) search.step();
    const size_t before = allocations;
    for (int step = 2; step < kLength - 1; ++step) search.step();
    made = allocations - before;
    search.step();
  }
  EXPECT_EQ(finished, 4);
  EXPECT_EQ(made, 0);
}

#endif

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
