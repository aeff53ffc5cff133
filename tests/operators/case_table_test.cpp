// The checks that every row of the case table goes through.
#include "operators/case_table.h"

#include <regex>
#include <set>

#include "operators/trial.h"
#include "support/files.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

constexpr Extents kTiny{2, 3, 5, 4};
/// None is a multiple of a vector's or a tile's width.
constexpr Extents kRagged{3, 17, 33, 19};
/// Enough elements to be fused and to be split across threads.
constexpr Extents kLarge{2, 130, 131, 67};

constexpr double kRounding = 1e-5;

Settings reference() { return {.instructionSet = "reference"}; }

void expectSame(const Outcome& got, const Outcome& want, double share) {
  EXPECT_VALUES(got.value, want.value, relativeToLargest(want.value, share)) << "the value";
  for (size_t i = 0; i < got.gradients.size(); ++i) {
    EXPECT_VALUES(got.gradients[i], want.gradients[i], relativeToLargest(want.gradients[i], share))
        << "the gradient of operand " << i;
  }
}

/// Where a kink lies within a step, the difference on the other side is still right.
testing::AssertionResult isSlope(double slope, const std::function<double(float)>& loss) {
  constexpr float kStep = 1.f / 512;
  const auto agrees = [&](double estimate) {
    return std::abs(slope - estimate) <= 2e-3 * (1 + std::abs(estimate));
  };
  const double central = (loss(kStep) - loss(-kStep)) / (2 * kStep);
  if (agrees(central)) return testing::AssertionSuccess();
  for (const float step : {kStep, -kStep}) {
    if (agrees((4 * loss(step) - 3 * loss(0) - loss(2 * step)) / (2 * step))) {
      return testing::AssertionSuccess();
    }
  }
  return testing::AssertionFailure() << "it is " << slope << ", the difference " << central;
}

void expectFiniteDifferences(const Case& row, const Wiring& wiring = {}) {
  Trial trial(row, kTiny, reference(), wiring);
  trial.run();  // creates the parameters, which draws random numbers that later runs do not
  const Outcome outcome = trial.run();
  for (size_t operand = 0; operand < outcome.gradients.size(); ++operand) {
    const Floats& gradient = outcome.gradients[operand];
    constexpr size_t kMostElements = 40;
    for (size_t i = 0; i < gradient.size(); i += 1 + gradient.size() / kMostElements) {
      ASSERT_TRUE(isSlope(gradient[i], [&](float step) { return trial.lossAt(operand, i, step); }))
          << "element " << i << " of the gradient of operand " << operand;
    }
  }
}

/// The row's result through a sine, so that even a linear operator has a second derivative.
Case curved(Case row) {
  row.build = [build = row.build](const Operands& operands) { return sin(build(operands)); };
  return row;
}

std::vector<Expr> trainableOf(const Operands& operands) {
  std::vector<Expr> trainable;
  for (const Expr& operand : operands) {
    if (operand && operand->trainable()) trainable.push_back(operand);
  }
  return trainable;
}

/// A row whose result is the gradients of the sum of `row`'s, made by `grad`, end to end.
Case gradientOf(Case row) {
  row.build = [build = row.build](const Operands& operands) {
    std::vector<Expr> gradients = grad(build(operands), trainableOf(operands));
    for (Expr& gradient : gradients) gradient = flatten(gradient);
    return concatenate(gradients);
  };
  return row;
}

class CaseTable : public testing::TestWithParam<size_t> {
 protected:
  static Derivatives derivatives() { return caseTable()[GetParam()].derivatives; }

  static void forEachCase(const std::function<void(const Case&)>& check) {
    for (const Case& row : caseTable()[GetParam()].cases) {
      SCOPED_TRACE(row.text + " on " + row.inputs[0].shape);
      EXPECT_NO_THROW(check(row));
    }
  }
};

using DifferentiableCases = CaseTable;

TEST_P(DifferentiableCases, GradientsMatchFiniteDifferences) {
  forEachCase([](const Case& row) {
    expectFiniteDifferences(row);
    SCOPED_TRACE("with one node as several operands");
    if (row.inputs.size() > 1) expectFiniteDifferences(row, {.aliased = true});
  });
}

TEST_P(DifferentiableCases, GradientsPassTheStrictCheckInFloat64) {
  forEachCase([](const Case& row) {
    Trial wide(row, kTiny, {}, {.type = Type::float64});
    const GradientCheckResult result = wide.check();
    EXPECT_TRUE(result.passed) << result.toString();
    expectSame(Trial(row, kTiny, {}, {.type = Type::float64}).run(),
               Trial(row, kTiny, reference()).run(), kRounding);
  });
}

TEST_P(DifferentiableCases, SecondDerivativesAreRightOrRefused) {
  forEachCase([](const Case& row) {
    const Case gradient = gradientOf(curved(row));
    Outcome want;
    try {
      want = Trial(gradient, kTiny, reference()).run();
    } catch (const Error& error) {
      EXPECT_EQ(derivatives(), Derivatives::First) << error.what();
      EXPECT_TRUE(mentions(error.what(), {"derivative"}) || mentions(error.what(), {"gradient"}))
          << error.what();
      return;
    }
    expectFiniteDifferences(gradient);

    const Case summed{row.text, [&](const Operands& x) { return total(curved(row).build(x)); },
                      row.inputs};
    Floats byBackward;
    for (const Floats& part : Trial(summed, kTiny, reference()).run().gradients) {
      byBackward.insert(byBackward.end(), part.begin(), part.end());
    }
    // A trial weights its root, which for one element only scales the gradients.
    const Floats scaled = addScaled(Floats(want.value.size()), want.value, randomFloats(1, 0)[0]);
    EXPECT_VALUES(scaled, byBackward, relativeToLargest(byBackward, kRounding))
        << "grad against backward()";

    SCOPED_TRACE("tuned against reference");
    expectSame(Trial(gradient, kRagged, {}).run(), Trial(gradient, kRagged, reference()).run(),
               10 * kRounding);
  });
}

// Weighted as a trial weights its root, J t equals the inner product of t with the gradients.
TEST_P(DifferentiableCases, JvpIsTheTransposeOfBackward) {
  forEachCase([](const Case& row) {
    Case tangent = row;
    tangent.build = [&](const Operands& operands) {
      const std::vector<Expr> inputs = trainableOf(operands);
      std::vector<Expr> directions;
      directions.reserve(inputs.size());
      for (const Expr& input : inputs)
        directions.push_back(constant_like(input, randomFloats(input->shape().elements(), 9)));
      return jvp(curved(row).build(operands), inputs, directions);
    };
    Floats change;
    try {
      change = Trial(tangent, kTiny, {}).run().value;
    } catch (const Error& error) {
      EXPECT_EQ(derivatives(), Derivatives::First) << error.what();
      return;
    }
    double want = 0;
    const Case curve = curved(row);
    const Outcome outcome = Trial(curve, kTiny, reference()).run();
    for (size_t i = 0; i < row.inputs.size(); ++i)
      want += innerProduct(outcome.gradients[i], randomFloats(outcome.gradients[i].size(), 9));
    EXPECT_NEAR(innerProduct(change, randomFloats(change.size(), 0)), want,
                kRounding * (1 + std::abs(want)));
  });
}

TEST_P(CaseTable, EachInstructionSetAgreesWithTheReference) {
  forEachCase([](const Case& row) {
    for (const Extents& extents : {kTiny, kRagged, kLarge}) {
      const Outcome want = Trial(row, extents, reference()).run();
      for (const std::string& name : tunedInstructionSets()) {
        SCOPED_TRACE(name + " with R = " + std::to_string(extents.r));
        expectSame(Trial(row, extents, {.instructionSet = name}).run(), want, kRounding);
      }
    }
  });
}

TEST_P(CaseTable, ExtentsOfOneAndZeroWorkOrAreRefused) {
  forEachCase([](const Case& row) {
    for (const Extents& extents : {Extents{1, 1, 1, 1},
                                   {1, 40, 1, 40},
                                   {2, 1, 40, 1},
                                   {0, 3, 5, 4},
                                   {2, 0, 5, 4},
                                   {2, 3, 0, 4},
                                   {2, 3, 5, 0}}) {
      SCOPED_TRACE(
          formatMessage("B {}, R {}, C {}, K {}", extents.b, extents.r, extents.c, extents.k));
      Outcome want;
      try {
        want = Trial(row, extents, reference()).run();
      } catch (const Error&) {
        EXPECT_ERROR(Trial(row, extents, {}).run());
        continue;
      }
      expectSame(Trial(row, extents, {}).run(), want, kRounding);
      for (const Floats& gradient : want.gradients) {
        EXPECT_FALSE(std::isnan(innerProduct(gradient, gradient)))
            << "a gradient was never written";
      }
    }
  });
}

TEST_P(CaseTable, ThreadsChangeNoBitAndModesOnlyRounding) {
  forEachCase([](const Case& row) {
    const Outcome want = Trial(row, kLarge, {.threads = 1}).run();
    for (const size_t threads : {2, 3}) {
      SCOPED_TRACE(std::to_string(threads) + " threads");
      expectSame(Trial(row, kLarge, {.threads = threads}).run(), want, 0);
    }
    for (const auto& [mode, settings] :
         {std::pair{"unfused", Settings{.fusion = false}},
          std::pair{"checkpointing", Settings{.checkpointing = true}},
          std::pair{"inference", Settings{.inference = true}}}) {
      SCOPED_TRACE(mode);
      expectSame(Trial(row, kLarge, settings).run(), want, kRounding);
    }
  });
}

TEST_P(CaseTable, GradientsAddToWhatIsThere) {
  forEachCase([](const Case& row) {
    for (const auto& [settings, extents] :
         {std::pair{reference(), kTiny}, std::pair{Settings{}, kLarge}}) {
      SCOPED_TRACE("with R = " + std::to_string(extents.r));
      Trial plain(row, extents, settings);
      const Outcome once = plain.run();
      Outcome twice = once;
      Outcome withOtherUsers = once;
      for (size_t i = 0; i < once.gradients.size(); ++i) {
        const Floats& gradient = once.gradients[i];
        twice.gradients[i] = addScaled(gradient, gradient);
        withOtherUsers.gradients[i] = addScaled(Floats(gradient.size(), kSharedGradient), gradient);
      }
      expectSame(plain.run(false), twice, kRounding);
      SCOPED_TRACE("when the operands have other users");
      expectSame(Trial(row, extents, settings, {.shared = true}).run(), withOtherUsers, kRounding);
    }
  });
}

TEST_P(CaseTable, AGradientDoesNotDependOnWhatElseIsTrainable) {
  forEachCase([](const Case& row) {
    const Outcome all = Trial(row, kRagged, {}).run();
    for (size_t only = 0; only < row.inputs.size(); ++only) {
      SCOPED_TRACE("only operand " + std::to_string(only));
      Outcome want = all;
      for (size_t i = 0; i < want.gradients.size(); ++i) {
        if (i != only) std::ranges::fill(want.gradients[i], 0);
      }
      expectSame(Trial(row, kRagged, {}, {.onlyTrainable = only}).run(), want, kRounding);
    }
  });
}

TEST_P(CaseTable, HalfPrecisionTypesOnlyRound) {
  forEachCase([](const Case& row) {
    for (const auto& [type, epsilon] :
         {std::pair{Type::float16, 0x1p-11}, std::pair{Type::bfloat16, 0x1p-8}}) {
      SCOPED_TRACE(type);
      Trial full(row, kTiny, reference());
      full.roundOperands(type);
      const Outcome want = full.run();
      // A composed operator may round each of its steps.
      for (const Settings& settings : {reference(), Settings{}}) {
        expectSame(Trial(row, kTiny, settings, {.type = type}).run(), want, 8 * epsilon);
      }
    }
  });
}

auto families(bool withAltered) {
  std::vector<size_t> chosen;
  for (size_t i = 0; i < caseTable().size(); ++i) {
    if (withAltered || caseTable()[i].derivatives != Derivatives::Altered) chosen.push_back(i);
  }
  return testing::ValuesIn(chosen);
}

std::string familyName(const testing::TestParamInfo<size_t>& test) {
  return caseTable()[test.param].name;
}

INSTANTIATE_TEST_SUITE_P(, CaseTable, families(true), familyName);
INSTANTIATE_TEST_SUITE_P(, DifferentiableCases, families(false), familyName);

std::set<std::string> firstGroups(const std::string& text, const std::regex& pattern) {
  std::set<std::string> found;
  for (std::sregex_iterator match(text.begin(), text.end(), pattern), end; match != end; ++match) {
    found.insert((*match)[1]);
  }
  return found;
}

TEST(CaseTableCoverage, EveryDeclaredOperatorHasACase) {
  const std::string headers = contentsOf(projectFile("include/weft/operators.h")) +
                              contentsOf(projectFile("include/weft/attention.h")) +
                              contentsOf(projectFile("include/weft/convolution.h"));
  std::set<std::string> declared =
      firstGroups(headers, std::regex(R"(\n(?:Expr2? |WEFT_BINARY_OPERATOR\()(\w+)[()])"));
  ASSERT_TRUE(declared.contains("tanh") && declared.contains("pow") && declared.contains("topk") &&
              declared.contains("packedAttention"));
  declared.erase("debug");  // it computes nothing, and would flood the log

  std::string expressions;
  for (const Family& family : caseTable()) {
    for (const Case& row : family.cases) expressions += row.text + '\n';
  }
  const std::set<std::string> called = firstGroups(expressions, std::regex(R"((\w+)\()"));
  for (const std::string& name : declared) {
    EXPECT_TRUE(called.contains(name)) << name << " has no line in case_table.cpp";
  }
}

}  // namespace
}  // namespace weft::test
