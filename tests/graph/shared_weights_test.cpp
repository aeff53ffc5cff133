#include <atomic>
#include <future>

#include "support/files.h"
#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

class Shared : public testing::Test {
 protected:
  static constexpr int kWidth = 256;
  static constexpr size_t kMatrixBytes = sizeof(float) * kWidth * kWidth;

  Shared() {
    for (const auto& [name, rows] : {std::pair("W", kWidth), {"b", 1}}) {
      items.push_back(io::fromVector(randomFloats(Shape{rows, kWidth}, rows), name));
      items.back().shape = {rows, kWidth};
    }
  }

  Ptr<SharedWeights> counted() {
    std::vector<io::LazyItem> lazy;
    lazy.reserve(items.size());
    for (const io::Item& item : items)
      lazy.push_back({item.name, item.shape, item.type, [&] { return ++reads, item; }});
    return New<SharedWeights>(lazy);
  }

  static Graph graphWith(const Ptr<SharedWeights>& weights, const char* type = "float32") {
    Graph g = makeGraph({.inference = true});
    g->getBackend()->setGemmType(type);
    g->getBackend()->setOptimized(true);
    if (weights) g->attach(weights);
    return g;
  }

  static Floats layer(const Graph& g) {
    g->clear();
    return run(
        affine(g->constant({3, kWidth}, inits::fromVector(randomFloats(size_t{3} * kWidth, 5))),
               g->get("W"), g->get("b")));
  }

  Floats expected(const char* type) const {
    const Graph g = graphWith(nullptr, type);
    g->load(items);
    return layer(g);
  }

  std::vector<io::Item> items;
  std::atomic<int> reads = 0;
};

TEST_F(Shared, GraphsOnManyThreadsKeepOnePackedCopyAndNoSource) {
  for (const auto& [type, share] :
       {std::pair("float32", 1.), {"packed16", 0.5}, {"bfloat16", 0.5}, {"packed8", 0.25}}) {
    reads = 0;
    const Ptr<SharedWeights> weights = counted();
    std::vector<Graph> graphs{graphWith(weights, type), graphWith(weights, type),
                              graphWith(weights, type)};
    std::vector<std::future<Floats>> results;
    results.reserve(graphs.size());
    for (const Graph& g : graphs)
      results.push_back(std::async(std::launch::async, [&] { return layer(g), layer(g); }));
    for (auto& result : results) EXPECT_VALUES(result.get(), expected(type), kExact) << type;
    EXPECT_EQ(reads, 2);
    EXPECT_EQ(weights->plainBytes(), sizeof(float) * kWidth);
    EXPECT_NEAR(static_cast<double>(weights->packedBytes()) / kMatrixBytes, share, 0.04) << type;
  }
}

TEST_F(Shared, ASourceThatWasLetGoComesBackForOtherReaders) {
  Ptr<SharedWeights> weights = counted();
  const Graph g = graphWith(weights);
  layer(g);
  const Floats all = randomFloats(Shape{kWidth, kWidth}, kWidth);
  EXPECT_VALUES(run(rows(g->get("W"), {0})), Floats(all.begin(), all.begin() + kWidth), kExact);
  EXPECT_GT(weights->plainBytes(), kMatrixBytes);
  const Tensor held = graphWith(std::exchange(weights, nullptr))->get("W")->val();
  EXPECT_VALUES(held, all, kExact);
  std::vector<io::Item> saved;
  graphWith(counted())->save(saved);
  EXPECT_EQ(saved.at(0).bytes, items[0].bytes);
}

TEST_F(Shared, LoadingOverThemChangesOneGraphAlone) {
  const Ptr<SharedWeights> weights = counted();
  const Graph changed = graphWith(weights);
  const Floats before = layer(changed);
  changed->load({io::Item{"W", items[0].shape, Type::float32, std::vector<char>(kMatrixBytes)}});
  EXPECT_VALUES(Floats{layer(changed)[0]}, {randomFloats(kWidth, 1)[0]}, kExact);
  EXPECT_VALUES(layer(graphWith(weights)), before, kExact);
}

TEST_F(Shared, TheyComeFromAnyFileThoughItIsGoneByThen) {
  items[0].convert(Type::float16);
  for (const char* name : {"m.npz", "m.bin", "m.safetensors"}) {
    Ptr<SharedWeights> weights;
    {
      const TemporaryFolder folder;
      io::saveItems(folder.path(name), items);
      weights = New<SharedWeights>(folder.path(name));
    }
    EXPECT_VALUES(layer(graphWith(weights)), expected("float32"), kExact) << name;
    EXPECT_EQ(weights->packedBytes() / (kMatrixBytes / 2), 1U) << "halves stay halves";
  }
}

TEST_F(Shared, IntgemmWeightsKeepTheirIntegersOrBecomeFloats) {
  items[0].convert(Type::intgemm8);
  EXPECT_VALUES(layer(graphWith(counted(), "packed8")), expected("float32"), kExact);
  const Floats inFloats = layer(graphWith(counted()));
  items[0].convert(Type::float32);
  EXPECT_VALUES(inFloats, expected("float32"), kExact);
  const Floats original = randomFloats(Shape{kWidth, kWidth}, kWidth);
  EXPECT_VALUES(graphWith(counted())->get("W"), original, {0, 0.5 / 127});
}

TEST_F(Shared, MisuseIsAnError) {
  EXPECT_ERROR(makeGraph()->attach(counted()), "inference graph");
  EXPECT_ERROR(graphWith(counted())->attach(counted()), "has a parameter 'W' already");
  const Graph g = graphWith(counted());
  items[0].bytes.resize(8);
  EXPECT_ERROR(layer(g), "reading 'W' did not give");
  items[1].name = "W";
  EXPECT_ERROR(counted(), "two items named 'W'");
}

}  // namespace
}  // namespace weft::test
