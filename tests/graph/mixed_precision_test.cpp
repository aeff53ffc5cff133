// Graphs that mix float32 with the 16-bit floats, whose kernels convert as they load and store.
#include <bit>
#include <random>

#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using Bits = std::vector<uint32_t>;

/// Any NaN counts as the same.
Bits bitsOfFloats(const Floats& values) {
  Bits bits;
  for (const float value : values)
    bits.push_back(std::bit_cast<uint32_t>(value == value ? value : kNaN));
  return bits;
}

Floats throughType(Floats values, Type type) {
  for (float& value : values)
    value = type == Type::float16 ? float{float16(value)} : float{bfloat16(value)};
  return values;
}

struct MixedRun {
  Settings settings;
  bool holdsAll = false;
  bool captures = false;
};

/// The loss of each row and the parameters' gradients, for a seeded chain of steps in random types.
std::vector<Floats> mixedProgram(uint32_t seed, const Shape& shape, const MixedRun& how) {
  const Graph g = makeGraph(how.settings);
  g->getBackend()->setGemmType(seed % 2 == 0 ? "bfloat16" : "float32");
  const int width = shape.back();
  std::vector<Expr> parameters;
  std::vector<Expr> held;
  Expr losses;
  const auto step = [&] {
    std::mt19937 random(seed);
    const auto parameter = [&](const Shape& own, float bound) {
      const Floats values = randomFloats(own, random(), -bound, bound);
      return parameters.emplace_back(
          g->param(std::to_string(parameters.size()), own, inits::fromVector(values)));
    };
    const auto matrix = [&] {
      return parameter({width, width}, 2 / std::sqrt(static_cast<float>(width)));
    };
    Expr x = parameter(shape, 1);
    Expr earlier = x;
    for (int i = 0; i < 10; ++i) {
      constexpr Type kTypes[] = {Type::bfloat16, Type::bfloat16, Type::float16, Type::float32};
      const Type type = kTypes[random() % 4];
      x = cast(x, type);
      const uint32_t choice = random() % 8;
      if (choice < 2) {
        const Expr weights = matrix();
        x = affine(x, weights, parameter({1, width}, 1), false, choice == 0);
      }
      if (choice == 2) x = dot(x, cast(matrix(), type)) + x;
      if (choice == 3) x = dot(x, dot(x, x, true, false, 1.0 / shape[0]), false, false, 0.2);
      if (choice == 4) x = tanh(x) * 1.5 + cast(earlier, type);
      if (choice == 5) x = layerNorm(x, cast(parameter({1, width}, 2), type), nullptr, 1e-3);
      if (choice == 6) x = reshape(swish(reshape(x, {shape[0], 1, width})), shape) - mean(x, -1);
      if (choice == 7) earlier = std::exchange(x, softmax(x) + x);
      if (how.holdsAll) held.push_back(x);
    }
    losses = cross_entropy(x, g->indices(randomIndices(shape[0], seed, width)), 0.1);
    const Expr root = total(losses);
    g->backprop();
  };
  Plan plan = how.captures ? g->capture(step) : Plan();
  for (int run = 0; how.captures && run < 2; ++run) plan.run();
  if (!how.captures) step();
  std::vector<Floats> seen{valuesOf(losses)};
  for (const Expr& p : parameters) seen.push_back(valuesOf(p->grad()));
  return seen;
}

// The last is large enough for fused regions, and for values to be computed again.
TEST(MixedGraphs, OptimisationChangesNoBit) {
  const std::pair<Shape, uint32_t> kShapesAndSeeds[] = {
      {{3, 5}, 16}, {{37, 33}, 16}, {{2001, 67}, 6}, {{1100, 128}, 6}};
  for (const auto& [shape, seeds] : kShapesAndSeeds) {
    for (uint32_t seed = 0; seed < seeds && (shape[0] < 100 || !testsGpu()); ++seed) {
      SCOPED_TRACE(formatMessage("{} rows, seed {}", shape[0], seed));
      const std::vector<Floats> want = mixedProgram(seed, shape, {{.fusion = false}});
      const MixedRun kRuns[] = {
          {}, {{.threads = 1}}, {{.threads = 3}}, {.holdsAll = true}, {.captures = true}};
      for (const MixedRun& how : kRuns) {
        const std::vector<Floats> got = mixedProgram(seed, shape, how);
        for (size_t i = 0; i < want.size(); ++i)
          ASSERT_TRUE(bitsOfFloats(got[i]) == bitsOfFloats(want[i]))
              << "run " << &how - kRuns << ", result " << i;
      }
    }
  }
}

using MixedPrecision = InstructionSetTest;

// A last bit of float32 can tip a rounding to bfloat16, which then differs by 2^-8 of the value.
TEST_P(MixedPrecision, RandomGraphsAgreeWithTheReference) {
  for (uint32_t seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    const Shape shape{5 + 6 * static_cast<int>(seed % 4), 7 + 3 * static_cast<int>(seed)};
    const std::vector<Floats> want = mixedProgram(seed, shape, {{.instructionSet = "reference"}});
    const std::vector<Floats> got = mixedProgram(seed, shape, {{.instructionSet = GetParam()}});
    for (size_t i = 0; i < want.size(); ++i)
      EXPECT_VALUES(got[i], want[i], relativeToLargest(want[i], 0x1p-6));
  }
}

TEST_P(MixedPrecision, CastsHaveTheBitsOfTheScalarTypes) {
  Floats values{0.f,       -0.f,     kInf,        -kInf,       kNaN,         65504,
                65519.99f, 65520,    -65520,      3.4e38f,     1e-40f,       0x1p-24f,
                0x1p-25f,  0x3p-25f, 1 + 0x1p-8f, 1 + 0x3p-8f, 1 + 0x1p-11f, 1 + 0x3p-11f};
  std::mt19937 random(1);
  while (values.size() < 3001)
    values.push_back(std::bit_cast<float>(static_cast<uint32_t>(random())));
  for (const Type type : {Type::float16, Type::bfloat16}) {
    for (const int count : {3, 18, 3001}) {
      const Floats own(values.begin(), values.begin() + count);
      const Bits want = bitsOfFloats(throughType(own, type));
      const Expr inOneKernel = cast(cast(constant(own), type), Type::float32);
      EXPECT_EQ(bitsOfFloats(run(inOneKernel)), want);
      const Expr stored = cast(constant(own), type);
      g->forward();
      EXPECT_EQ(bitsOfFloats(run(cast(stored, Type::float32))), want);
    }
  }
}

// Small integers make every sum exact, so any slip in an operand's layout shows.
TEST_P(MixedPrecision, ProductsReadNarrowOperandsInAnyLayout) {
  const auto integers = [&](const Shape& shape, int seed) {
    Floats values = randomFloats(shape, seed, -2.4f, 2.4f);
    for (float& value : values) value = std::round(value);
    values[values.size() / 3] = seed % 4 == 0 ? kInf : 1;
    return constant(shape, values);
  };
  // One element into an array, so that its pairs are not aligned.
  const auto misaligned = [](const Expr& x) {
    const Expr longer = concatenate({narrow(flatten(x), 0, 0, 1), flatten(x)}, 0);
    return reshape(narrow(longer, 0, 1, x->shape().elements()), x->shape());
  };
  int seed = 0;
  for (const auto& [m, n, k] :
       {std::array{1, 1, 1}, {7, 66, 2}, {13, 5, 35}, {9, 70, 32}, {34, 18, 530}}) {
    for (int form = 0; form < 16; ++form, ++seed) {
      SCOPED_TRACE(formatMessage("{} x {} x {}, form {}", m, n, k, form));
      const bool transA = (form & 1) != 0;
      const bool transB = (form & 2) != 0;
      const Type type = (form & 4) != 0 ? Type::float16 : Type::bfloat16;
      g->clear();
      g->getBackend()->setGemmType((form & 8) != 0 ? "bfloat16" : "float32");
      const Expr a = integers(transA ? Shape{2, k, m} : Shape{2, m, k}, seed / 3);
      const Expr b = integers(transB ? Shape{2, n, k} : Shape{2, k, n}, seed + 1);
      const Bits want = bitsOfFloats(throughType(run(bdot(a, b, transA, transB)), type));
      const auto product = [&](const Expr& x, const Expr& y) {
        return bitsOfFloats(run(cast(bdot(x, y, transA, transB), Type::float32)));
      };
      EXPECT_EQ(product(cast(a, type), cast(b, type)), want);
      EXPECT_EQ(product(misaligned(cast(a, type)), misaligned(cast(b, type))), want);
    }
  }
}

// Summed in bfloat16, the small shares would each be lost beside the large one.
TEST_P(MixedPrecision, GradientsOfProductsAreSummedInFloat32) {
  for (const Type type : {Type::float32, Type::bfloat16}) {
    g->clear();
    const Expr w = g->param(typeName(type), {1, 1}, inits::ones(), type);
    std::vector<Expr> terms;
    for (const float factor : {1.f, 1.f, 1.f, 1.f, 512.f})
      terms.push_back(dot(cast(constant({1, 1}, {factor}), Type::bfloat16), w));
    EXPECT_EQ(terms[0]->value_type(), Type::bfloat16);
    backprop(plus(terms));
    EXPECT_EQ(w->grad()->type(), type);
    EXPECT_VALUES(valuesOf(w->grad()), {516}, kExact);
  }
}

ON_EACH_INSTRUCTION_SET(MixedPrecision);

TEST(MixedGraphs, OnlyWeightsAndBiasesMayBeWider) {
  const Graph g = makeGraph();
  const Expr wide = g->ones({2, 2});
  EXPECT_THROW(dot(wide, cast(wide, Type::bfloat16)), Error);
  EXPECT_THROW(dot(cast(wide, Type::float16), cast(wide, Type::bfloat16)), Error);
}

}  // namespace
}  // namespace weft::test
