// A graph's parameters to and from items, files and memory.
#include "support/files.h"
#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using Items = std::vector<io::Item>;

std::string summary(const Items& items) {
  std::string text;
  for (const io::Item& item : items) text += formatMessage("{}:{} ", item.name, item.type);
  return text;
}

Items savedItems(const Graph& graph, Type as = Type::float32) {
  Items items;
  graph->save(items, as);
  return items;
}

class Saving : public GraphTest {
 protected:
  std::string binFile(const Items& items) {
    io::saveItems(folder.path("model.bin"), items);
    return folder.path("model.bin");
  }

  TemporaryFolder folder;
  const io::Item w = io::fromVector(Floats{1, 2}, "w");
};

TEST_F(Saving, OrdersItemsByTypeThenNameAndConvertsFloats) {
  g->switchParams("model");
  g->param("b", {1}, inits::ones());
  g->param("a", {1}, inits::ones());
  g->param("half", {1}, inits::ones(), Type::float16);
  g->param("steps", {1}, inits::ones(), Type::int32);
  g->switchParams("other");
  g->param("c", {1}, inits::ones());
  g->switchParams("model");
  EXPECT_ERROR(savedItems(g));
  g->forward();
  EXPECT_EQ(summary(savedItems(g)),
            "steps:int32 half:float32 a:float32 b:float32 other::c:float32 ");
  Items items{w};
  g->getItems(items, Type::float16);
  EXPECT_EQ(summary(items),
            "w:float32 steps:int32 half:float16 a:float16 b:float16 other::c:float16 ");
}

TEST_F(Saving, FilesRoundTripWithMetadata) {
  const Floats values = run(g->param("w", {3, 5}, inits::normal()));
  for (const std::string name : {"model.npz", "model.bin"}) {
    const std::string file = folder.path(name);
    g->save(file, "dim: 5");
    const Items items = io::loadItems(file);
    ASSERT_EQ(summary(items), "w:float32 special:model.yml:int8 ");
    EXPECT_STREQ(items[1].data(), "dim: 5");

    const Graph loaded = makeGraph();
    loaded->load(file.c_str());
    EXPECT_VALUES(run(loaded->param("w", {3, 5}, inits::zeros())), values, kExact);
    EXPECT_EQ(loaded->params()->size(), 1);

    g->save(file, "", Type::float16);
    EXPECT_EQ(summary(io::loadItems(file)), "w:float16 ");
    g->save(file, "", Type::bfloat16);
    EXPECT_EQ(summary(io::loadItems(file)), "w:float32 ");
  }
}

TEST_F(Saving, NoParametersWriteNoFile) {
  g->save(folder.path("model.npz"), "meta");
  EXPECT_TRUE(folder.names().empty());
}

using Loading = Saving;

TEST_F(Loading, MakesTrainableParametersInTheCurrentNamespace) {
  g->switchParams("ns");
  g->load({io::fromVector(std::vector<float16>{1.f, 2.f}, "half"),
           io::fromVector(std::vector<int8_t>{3}, "whole"), io::fromVector(Floats{}, "special:x")});
  g->forward();
  g->switchParams("");
  EXPECT_EQ(summary(savedItems(g, Type::float64)), "ns::whole:int8 ns::half:float64 ");
  EXPECT_EQ(g->get("ns::half")->value_type(), Type::float32);
  EXPECT_TRUE(g->get("ns::half")->trainable());
  EXPECT_VALUES(g->get("ns::half"), {1, 2});
}

TEST_F(Loading, MarksTheGraphReloadedUnlessToldNotTo) {
  g->load({w});
  EXPECT_ERROR(g->param("extra", {1}, inits::ones()), "extra");
  g->load({io::fromVector(Floats{1}, "more")}, false);
  EXPECT_TRUE(g->get("more") && g->param("extra", {1}, inits::ones()));
}

TEST_F(Loading, OverwritesExistingParameters) {
  const Expr ran = g->param("w", {1, 2}, inits::zeros());
  g->forward();
  const Expr waiting = g->param("v", {1, 1}, inits::zeros());
  g->load({w, io::fromVector(Floats{3}, "v")});
  EXPECT_VALUES(run(ran), {1, 2});
  EXPECT_VALUES(waiting, {3});
}

TEST_F(Loading, AMismatchChangesNothing) {
  const Expr existing = g->param("w", {3, 1}, inits::zeros());
  EXPECT_ERROR(g->load({io::fromVector(Floats{1}, "first"), w}), "w", "[3, 1]", "[1, 2]");
  EXPECT_ERROR(g->load({io::Item{.name = "short", .shape = {9}}}), "short");
  EXPECT_ERROR(g->load(folder.path("absent.npz")), "absent.npz");
  EXPECT_FALSE(g->get("first"));
  EXPECT_VALUES(run(existing), {0, 0, 0});
}

TEST_F(Loading, AnImageNeedNotOutliveTheCall) {
  std::string image = contentsOf(binFile({w}));
  g->load(static_cast<const void*>(image.data()));
  const Graph fromMappedItems = makeGraph();
  fromMappedItems->load(io::mmapItems(image.data()));
  std::ranges::fill(image, 0);
  EXPECT_VALUES(run(g->get("w")), {1, 2});
  EXPECT_VALUES(run(fromMappedItems->get("w")), {1, 2});
}

TEST_F(Loading, MmapPointsIntoTheImage) {
  const std::string image = contentsOf(binFile({w}));
  EXPECT_ERROR(g->mmap(image.data()), "inference");

  g = makeGraph({.inference = true});
  g->mmap(image.data());
  EXPECT_VALUES(run(g->get("w") * 2 + g->ones({1})), {3, 5});
  EXPECT_EQ(g->get("w")->val()->data<char>(), io::mmapItems(image.data())[0].ptr);
  EXPECT_TRUE(std::dynamic_pointer_cast<MappedParameters>(g->params()));
  EXPECT_ERROR(g->params()->vals());
  EXPECT_ERROR(g->params()->grads());
  EXPECT_EQ(summary(savedItems(g)), "w:float32 ");

  const Graph half = makeGraph({.inference = true});
  half->setDefaultElementType(Type::float16);
  EXPECT_ERROR(half->mmap(image.data()), "w");
}

TEST_F(Loading, AMappedItemInitializesInPlace) {
  const std::string image = contentsOf(binFile({w}));
  const io::Item item = io::mmapItems(image.data())[0];
  g = makeGraph({.inference = true});
  const Expr parameter = g->param("w", item.shape, inits::fromItem(item));
  EXPECT_VALUES(run(parameter), {1, 2});
  EXPECT_EQ(parameter->val()->data<char>(), item.ptr);
}

TEST_F(Loading, NeverWritesIntoAnImage) {
  const std::string image = contentsOf(binFile({w}));
  g = makeGraph({.inference = true});
  g->mmap(image.data());
  EXPECT_VALUES(run(-g->get("w")), {-1, -2});
  g->load({io::fromVector(Floats{3, 4}, "w")});
  g->clear();
  EXPECT_VALUES(run(-g->get("w")), {-3, -4});
  EXPECT_EQ(image, contentsOf(folder.path("model.bin")));
  g->mmap(image.data());
  g->clear();
  EXPECT_VALUES(run(-g->get("w")), {-1, -2});
}

TEST_F(Loading, ModelWeightsAreMappedWhereModeAndGraphAllow) {
  using io::MmapMode;
  const std::string file = binFile({w});
  const auto isMapped = [&](MmapMode mode, bool inference) {
    auto weights = New<io::ModelWeights>(file, mode);
    const char* stored = weights->items()[0].data();
    const Graph graph = makeGraph({.inference = inference});
    graph->load(std::move(weights));
    EXPECT_VALUES(run(graph->get("w")), {1, 2});
    return graph->get("w")->val()->data<char>() == stored;
  };
  EXPECT_TRUE(isMapped(MmapMode::OpportunisticMmap, true));
  EXPECT_FALSE(isMapped(MmapMode::OpportunisticMmap, false));
  EXPECT_TRUE(isMapped(MmapMode::RequiredMmap, true));
  EXPECT_ERROR(isMapped(MmapMode::RequiredMmap, false));

  const auto copied = New<io::ModelWeights>(file, MmapMode::DontMmap);
  g->load(copied);
  EXPECT_VALUES(run(g->get("w")), {1, 2});
}

TEST_F(Loading, QuantizedWeightsKeepTheirTypeAndBytes) {
  io::Item item{.name = "q", .shape = {2, 2}, .type = Type::intgemm8};
  item.bytes = {1, 2, 3, 4, 0, 0, 0, 0x40};
  g = makeGraph({.inference = true});
  g->load({item});
  g->forward();
  const Items saved = savedItems(g);
  ASSERT_EQ(summary(saved), "q:intgemm8 ");
  EXPECT_EQ(std::vector(saved[0].data(), saved[0].data() + 8), item.bytes);
}

}  // namespace
}  // namespace weft::test
