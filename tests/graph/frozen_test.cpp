// Frozen parameters that stay in 16 bits, or outside the graph.
#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

class Frozen : public InstructionSetTest {
 protected:
  static constexpr int kWords = 1000;
  static constexpr int kWidth = 96;

  static io::Item tableIn(Type type) {
    io::Item item = io::fromVector(randomFloats(size_t{kWords} * kWidth, 1), "table");
    item.shape = {kWords, kWidth};
    item.convert(type);
    return item;
  }
  static io::Item widened(io::Item item) {
    item.convert(Type::float32);
    return item;
  }

  Graph holding(const io::Item& table) const {
    Graph graph = makeGraph({.instructionSet = GetParam()});
    graph->load({table}, false);
    graph->get("table")->setTrainable(false);
    return graph;
  }

  /// A tied table around a trainable bias. The loss, and then the bias's gradient.
  static Floats step(const Graph& graph, int rows, bool isCaptured = false) {
    graph->clear();
    Expr loss, bias;
    const auto build = [&] {
      bias = graph->param("bias", {1, kWidth}, inits::fromVector(randomFloats(kWidth, 2)));
      const Expr table = graph->get("table");
      const Expr words = graph->indices(randomIndices(rows, 3, kWords));
      loss = total(
          cross_entropy(dot(tanh(weft::rows(table, words) + bias), table, false, true), words));
      graph->backward(loss);
    };
    if (isCaptured) {
      Plan plan = graph->capture(build);
      plan.run();
      plan.run();
      return resultsOf(loss, bias);
    }
    build();
    return resultsOf(loss, bias);
  }

 private:
  static Floats resultsOf(const Expr& loss, const Expr& bias) {
    Floats results;
    bias->grad()->get(results);
    results.push_back(loss->val()->scalar());
    return results;
  }
};

TEST_P(Frozen, ProductsAndGathersReadSixteenBitsInPlace) {
  for (const Type type : {Type::float16, Type::bfloat16}) {
    const Graph narrow = holding(tableIn(type));
    const Graph wide = holding(widened(tableIn(type)));
    EXPECT_VALUES(step(narrow, 3), step(wide, 3));
    if (!testsGpu()) {
      EXPECT_LT(narrow->allocator()->peak(), sizeof(float) * kWords * kWidth / 2);
    }
    EXPECT_VALUES(step(narrow, 3, true), step(wide, 3));
    EXPECT_VALUES(step(narrow, 500), step(wide, 500));  // enough for a fused region
    EXPECT_EQ(narrow->get("table")->storedType(), type);
  }
}

TEST_P(Frozen, OneThatIsLoadedOnDemandIsReadInEachPass) {
  const io::Item table = tableIn(Type::float16);
  const Graph wide = holding(widened(table));
  int reads = 0;
  const auto read = [&]() -> io::Item {
    ++reads;
    return tableIn(Type::float16);
  };
  const Expr parameter = loadOnDemand(g, {"table", table.shape, table.type, read});
  EXPECT_EQ(reads, 0);
  EXPECT_EQ(step(g, 500), step(wide, 500));
  EXPECT_EQ(reads, 2);
  EXPECT_EQ(step(g, 3, true), step(wide, 3));
  EXPECT_EQ(reads, 6);

  EXPECT_EQ(g->itemOf(parameter).type, Type::float32);
  EXPECT_EQ(step(g, 3), step(wide, 3));
  EXPECT_EQ(reads, 7);
  EXPECT_ERROR(loadOnDemand(g, {"table", table.shape, table.type, read}), "a new parameter");
  EXPECT_ERROR(loadOnDemand(g, {"other", {2, 2}, table.type, read})->val(), "'other' did not give");
}

ON_EACH_INSTRUCTION_SET(Frozen);

}  // namespace
}  // namespace weft::test
