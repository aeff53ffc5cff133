// `einsum` against a loop over all values of its subscripts.
#include <map>
#include <random>

#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using Einsum = GraphTest;
using Assignment = std::map<char, int>;

/// Subscripts and extents, of which an extent of 1 broadcasts.
struct Labelled {
  std::string subscripts;
  std::vector<int> extents;

  Shape shape() const { return extents.empty() ? Shape{1} : Shape(extents); }
  size_t positionAt(const Assignment& values) const {
    size_t position = 0;
    for (size_t i = 0; i < extents.size(); ++i)
      position = position * extents[i] + values.at(subscripts[i]) % extents[i];
    return position;
  }
};

Floats byLoop(const std::vector<Labelled>& inputs, const std::vector<Floats>& data,
              const Labelled& output, const Assignment& extents) {
  Floats sums(output.shape().elements());
  int combinations = 1;
  for (const auto& [letter, extent] : extents) combinations *= extent;
  for (int combination = 0; combination < combinations; ++combination) {
    Assignment values;
    int rest = combination;
    for (const auto& [letter, extent] : extents)
      values[letter] = std::exchange(rest, rest / extent) % extent;
    float product = 1;
    for (size_t i = 0; i < inputs.size(); ++i) product *= data[i][inputs[i].positionAt(values)];
    sums[output.positionAt(values)] += product;
  }
  return sums;
}

TEST_F(Einsum, RandomEquationsAgreeWithALoop) {
  std::mt19937 random(1);
  const auto below = [&](int bound) { return static_cast<int>(random() % bound); };
  for (int trial = 0; trial < 400; ++trial) {
    g->clear();
    Assignment full;
    for (const char letter : std::string("abcdE")) full[letter] = below(20) == 0 ? 0 : 2 + below(2);
    Assignment extents;
    std::vector<Labelled> inputs(1 + below(4));
    std::vector<Floats> data;
    std::vector<Expr> operands;
    std::string equation;
    for (Labelled& input : inputs) {
      const char broadcast = "abcdE-----"[below(10)];
      for (int axis = below(5); axis > 0; --axis) {
        const char letter = "abcdE"[below(5)];
        input.subscripts += letter;
        input.extents.push_back(letter == broadcast ? 1 : full[letter]);
        if (letter != broadcast || !extents.contains(letter))
          extents[letter] = input.extents.back();
      }
      equation += (operands.empty() ? "" : ",") + input.subscripts;
      operands.push_back(
          constant(input.shape(), data.emplace_back(randomFloats(input.shape(), random()))));
    }
    Labelled output;
    for (const auto& [letter, extent] : extents) {
      if (below(2) == 0)
        output.subscripts.insert(below(static_cast<int>(output.subscripts.size()) + 1), 1, letter);
    }
    for (const char letter : output.subscripts) output.extents.push_back(extents[letter]);
    equation += "->" + output.subscripts;

    const Expr y = einsum(equation, operands);
    ASSERT_EQ(y->shape(), output.shape()) << equation;
    ASSERT_TRUE(matches(run(y), byLoop(inputs, data, output, extents), {1e-5, 1e-5})) << equation;
  }
}

TEST_F(Einsum, AnImplicitResultHasTheEllipsisAndThenTheSingleLettersInOrder) {
  const Expr a = randomConstant({2, 3, 4});
  EXPECT_EQ(einsum("bAa", {a})->shape(), (Shape{3, 4, 2}));
  EXPECT_EQ(einsum("b...a", {a})->shape(), (Shape{3, 4, 2}));
  EXPECT_EQ(einsum("... k, ... k", {a, randomConstant({5, 1, 1, 4})})->shape(), (Shape{5, 2, 3}));
  EXPECT_VALUES(run(einsum("ii", {constant({2, 2}, {1, 2, 3, 4})})), {5});
  EXPECT_VALUES(run(einsum("...i->i", {constant({2, 2}, {1, 2, 3, 4})})), {4, 6});
}

TEST_F(Einsum, NeverMakesTheLargeOuterProduct) {
  const Expr tall = randomConstant({2000, 4});
  const Expr wide = randomConstant({4, 2000});
  const Floats want = run(dot(tall, dot(wide, tall)));
  EXPECT_VALUES(run(einsum("ij,jk,kl->il", {tall, wide, tall})), want,
                relativeToLargest(want, 1e-5));
  EXPECT_LT(g->allocator()->peak(), 2000 * 2000);
}

TEST_F(Einsum, MistakesNameTheirPlace) {
  const Expr a = randomConstant({2, 3});
  EXPECT_ERROR(einsum("ij,jk", {a}), "einsum", "2 operands, not 1");
  EXPECT_ERROR(einsum("", {}), "einsum", "not 0");
  EXPECT_ERROR(einsum("ij,jk", {a, a}), "'j' has the extent 2 in operand 1, but 3");
  EXPECT_ERROR(einsum("ijk", {a}), "'ijk' names 3 axes", "[2, 3]");
  EXPECT_ERROR(einsum("ii", {a}), "repeats 'i'", "2 and 3");
  EXPECT_ERROR(einsum("ij->k", {a}), "'k' is in no operand");
  EXPECT_ERROR(einsum("ij->ii", {a}), "the result repeats 'i'");
  for (const char* equation : {"i1", "i..j", "......", "ij->i->j", "ij-i", "{}"})
    EXPECT_ERROR(einsum(equation, {a}), "only the letters");
  EXPECT_ERROR(einsum("ab,cd,ef,gh,ij", std::vector(5, a)), "10 axes");
  EXPECT_ERROR(einsum("i", std::vector(257, a)), "at most 256");
}

}  // namespace
}  // namespace weft::test
