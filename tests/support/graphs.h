// Graphs and seeded data for tests.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <vector>

#include "support/checks.h"
#include "weft/graph.h"

namespace weft::test {

using Graph = Ptr<ExpressionGraph>;
using Indices = std::vector<IndexType>;

struct Settings {
  /// Empty means the one under test: the machine's best, or a GPU's.
  std::string instructionSet;
  bool inference = false;
  /// False switches it off; true leaves it as the instruction set has it.
  bool fusion = true;
  bool checkpointing = false;
  /// Fixed, and above 1, so that work is split on any machine.
  size_t threads = 2;
  size_t seed = 1;
};

/// With WEFT_TEST_GPU set to the number of one, the tests are of that GPU.
bool testsGpu();
DeviceId testedDevice();

Graph makeGraph(const Settings& settings = {});
std::vector<std::string> testedInstructionSets();
/// All but `reference`.
std::vector<std::string> tunedInstructionSets();

/// The same numbers for one seed with any standard library.
Floats randomFloats(size_t count, uint64_t seed, float low = -1, float high = 1);
Floats randomFloats(const Shape& shape, uint64_t seed, float low = -1, float high = 1);
Indices randomIndices(size_t count, uint64_t seed, int bound);

/// `a + scale * b`.
Floats addScaled(Floats a, const Floats& b, float scale = 1);
/// The sum of the products, in double precision.
double innerProduct(const Floats& a, const Floats& b);
double meanOf(const Floats& values);
double deviationOf(const Floats& values);

/// The sum of all elements, with shape {1}.
Expr total(const Expr& node);
/// Runs `forward()` and returns the node's value.
Floats run(const Expr& node);
/// Runs `backprop()` on the root `y * upstream`; without `upstream`, `y` is the root.
void backprop(const Expr& y, const Floats& upstream = {});

/// A fixture with a training graph and short ways to make its leaves.
class GraphTest : public testing::Test {
 protected:
  explicit GraphTest(const Settings& settings = {}) : g(makeGraph(settings)) {}

  /// Each call makes a new parameter.
  Expr param(const Shape& shape, const Floats& values);
  Expr param(const Floats& values) { return param({static_cast<int>(values.size())}, values); }
  Expr randomParam(const Shape& shape) { return param(shape, randomFloats(shape, leaves_)); }
  Expr constant(const Shape& shape, const Floats& values);
  Expr constant(const Floats& values) {
    return constant({static_cast<int>(values.size())}, values);
  }
  Expr randomConstant(const Shape& shape) { return constant(shape, randomFloats(shape, leaves_)); }
  Expr indices(const Shape& shape, const Indices& values);

  Graph g;

 private:
  size_t leaves_ = 0;
};

class InferenceTest : public GraphTest {
 protected:
  InferenceTest() : GraphTest({.inference = true}) {}
};

/// For TEST_P and ON_EACH_INSTRUCTION_SET.
class InstructionSetTest : public GraphTest, public testing::WithParamInterface<std::string> {
 protected:
  InstructionSetTest() : GraphTest({.instructionSet = GetParam()}) {}
};

}  // namespace weft::test

#define ONLY_ON_THE_CPU(reason) \
  if (::weft::test::testsGpu()) GTEST_SKIP() << reason

#define ON_EACH_INSTRUCTION_SET(Suite)                                                        \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(::weft::test::testedInstructionSets()), \
                           [](const auto& test) { return test.param; })
