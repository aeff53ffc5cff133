// Programs that NVRTC has compiled, against the interpreter.
#include <chrono>
#include <cstdlib>
#include <optional>
#include <thread>

#include "against_cpu.h"

namespace weft::test {
namespace {

/// Sets the policy of the graphs that are made while it lives.
class CompilePolicy {
 public:
  explicit CompilePolicy(const char* policy) {
    if (const char* given = std::getenv(kName)) before_ = given;
    setenv(kName, policy, 1);
  }
  CompilePolicy(const CompilePolicy&) = delete;
  CompilePolicy& operator=(const CompilePolicy&) = delete;
  ~CompilePolicy() { before_ ? setenv(kName, before_->c_str(), 1) : unsetenv(kName); }

 private:
  static constexpr const char* kName = "WEFT_GPU_COMPILE";
  std::optional<std::string> before_;
};

class GpuCompiler : public OnGpu {
 protected:
  void SetUp() override {
    ONLY_ON_A_GPU();
    if (standIn() && (!standIn()->isEmulation || g->getDeviceId().no != 0))
      GTEST_SKIP() << "this stand-in for a GPU compiles nothing";
  }

  static void expectSameBits(const Model& model) {
    const auto resultsWith = [&](const char* name) {
      const CompilePolicy policy(name);
      return resultsOf(model, {});
    };
    const size_t before = standIn() ? standIn()->counts.compiledLaunches : 0;
    EXPECT_TRUE(resultsWith("always") == resultsWith("never"));
    EXPECT_TRUE(!standIn() || standIn()->counts.compiledLaunches > before);
  }
};

TEST_F(GpuCompiler, AFusedRegionHasTheInterpretersBits) {
  // Some threads of a block have no octet.
  expectSameBits([](const Graph& on) {
    const Shape shape{19, 72};
    const Expr masks = rows(on->constant({5, 72}, inits::fromVector(randomFloats({5, 72}, 1))),
                            on->indices(randomIndices(19, 1, 5)));
    const Expr narrow = cast(randomLeaf(on, shape), Type::bfloat16);
    const Expr sum = cast(narrow, Type::float32) * masks + randomLeaf(on, shape);
    return layerNorm(sum, randomLeaf(on, {1, 72}), randomLeaf(on, {1, 72}));
  });
}

TEST_F(GpuCompiler, RaggedFoldsHaveTheInterpretersBits) {
  expectSameBits([](const Graph& on) {
    const Expr x = on->constant({7, 13}, inits::fromVector(randomFloats({7, 13}, 1)));
    return sum(gelu(x * randomLeaf(on, {1, 13}) + x), -1);
  });
}

TEST_F(GpuCompiler, APlanThatComesBackIsRecordedAgainWithCompiledPrograms) {
  ONLY_ON_THE_EMULATION();
  const CompilePolicy policy("hot");
  const Graph on = makeGraph();
  const Expr x = on->constant({2, 2}, inits::fromVector(Floats{1, 2, 3, 4}));
  on->forward();
  Expr y;
  Plan plan = on->capture([&] { y = square(dot(x, x)) - 1; });
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  while (countsOf([&] { plan.run(); }).compiledLaunches == 0) {
    EXPECT_VALUES(y, {48, 99, 224, 483});
    ASSERT_LT(std::chrono::steady_clock::now(), deadline);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  EXPECT_VALUES(y, {48, 99, 224, 483});
  const GpuCounts next = countsOf([&] { plan.run(); });
  EXPECT_EQ(next.graphLaunches, 1U);
  EXPECT_EQ(next.compiledLaunches, 0U);
}

TEST_F(GpuCompiler, NamesAnUnknownPolicy) {
  const CompilePolicy policy("yes");
  EXPECT_ERROR(makeGraph(), "WEFT_GPU_COMPILE", "never, hot or always");
}

}  // namespace
}  // namespace weft::test
