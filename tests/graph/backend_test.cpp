// The back end's settings, the profile, and the timing hooks.
#include <nlohmann/json.hpp>
#include <optional>
#include <thread>

#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

TEST(BackendSettings, StartAtTheirDefaults) {
  const auto g = New<ExpressionGraph>();
  g->setDevice(CPU0);
  const Ptr<Backend> backend = g->getBackend();
  backend->setDevice();
  backend->synchronize();
  EXPECT_EQ(backend->getThreads(), availableThreads());
  EXPECT_GE(availableThreads(), 1);
  EXPECT_EQ(backend->getGemmType(), GemmType::Float32);
  EXPECT_FALSE(backend->isOptimized());
  EXPECT_EQ(backend->getQuantizeRange(), 0);
  const char* forced = std::getenv("WEFT_ISA");
  EXPECT_EQ(backend->getInstructionSet(), forced ? forced : availableInstructionSets().back());
}

TEST(BackendSettings, CanBeChanged) {
  const Ptr<Backend> backend = makeGraph({.instructionSet = "portable"})->getBackend();
  backend->setThreads(5);
  EXPECT_EQ(backend->getThreads(), 5);
  backend->setThreads(0);
  EXPECT_EQ(backend->getThreads(), availableThreads());
  backend->setOptimized(true);
  backend->setQuantizeRange(3);
  EXPECT_TRUE(backend->isOptimized() && backend->getQuantizeRange() == 3);
  backend->setGemmType("auto");
  EXPECT_EQ(backend->getGemmType(), Auto);
  EXPECT_ERROR(backend->setGemmType("float8"), "float8");
  EXPECT_ERROR(backend->setInstructionSet("mmx"), "mmx", "portable");
  EXPECT_TRUE(backend->getFusion());
  backend->setFusion(false);
  EXPECT_FALSE(backend->getFusion());
  EXPECT_FALSE(makeGraph({.instructionSet = "reference"})->getBackend()->getFusion());
}

/// Sets an environment variable for as long as it lives.
class Variable {
 public:
  Variable(const char* name, const char* value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    ::setenv(name, value, 1);
  }
  ~Variable() { old_ ? ::setenv(name_, old_->c_str(), 1) : ::unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

TEST(BackendSettings, TheEnvironmentPicksTheInstructionSet) {
  const Variable portable("WEFT_ISA", "portable");
  EXPECT_EQ(makeGraph()->getBackend()->getInstructionSet(), "portable");
  const Variable unknown("WEFT_ISA", "mmx");
  EXPECT_ERROR(makeGraph(), "mmx");
}

TEST(BackendSettings, TheEnvironmentAsksForAProfile) {
  const Variable profile("WEFT_PROFILE", "1");
  const std::string printed = stderrOf([] {
    const Graph g = makeGraph();
    run(dot(g->ones({2, 2}), g->ones({2, 2})));
  });
  EXPECT_TRUE(mentions(printed, {"gemm", "GFLOP/s"}));
}

class Profiling : public GraphTest {
 protected:
  Profiling() : GraphTest({.instructionSet = "portable"}) {
    x = randomConstant({200, 300});
    w = randomConstant({300, 100});
    g->forward();
    g->getBackend()->setProfile(profile);
  }

  Profile::Total totalOf(const std::string& kernel) const {
    const std::vector<Profile::Total> totals = profile->totals();
    const auto found = std::ranges::find(totals, kernel, &Profile::Total::kernel);
    return found == totals.end() ? Profile::Total{} : *found;
  }

  size_t kernelsFor(const Expr& y) {
    profile->clear();
    run(y);
    size_t calls = 0;
    for (const Profile::Total& total : profile->totals()) calls += total.calls;
    return calls;
  }

  Ptr<Profile> profile = New<Profile>();
  Expr x, w;
};

TEST_F(Profiling, CountsCallsWorkAndTraffic) {
  const Expr product = dot(x, w);
  run(tanh(x));
  run(max(x, 0));
  EXPECT_EQ(totalOf("gemm").calls, 1);
  EXPECT_EQ(totalOf("gemm").flops, 2 * 200 * 300 * 100);
  EXPECT_EQ(totalOf("map").bytes, 2 * 200 * 300 * sizeof(float));
  EXPECT_GT(totalOf("reduce").seconds, 0);
  EXPECT_TRUE(std::ranges::is_sorted(profile->totals(), std::greater(), &Profile::Total::seconds));
  EXPECT_TRUE(mentions(profile->table(), {"gemm", "map", "reduce", "GFLOP/s", "GB/s"}));

  g->getBackend()->setProfile(nullptr);
  EXPECT_EQ(kernelsFor(exp(x)), 0);
}

TEST_F(Profiling, WritesAChromeTrace) {
  const auto events = [&] {
    return nlohmann::json::parse(profile->chromeTrace()).at("traceEvents");
  };
  EXPECT_TRUE(events().empty());
  const size_t calls = kernelsFor(softmax(tanh(x)));
  ASSERT_GT(calls, 0);
  ASSERT_EQ(events().size(), calls);
  double previous = 0;
  for (const nlohmann::json& event : events()) {
    EXPECT_EQ(event.at("ph"), "X");
    EXPECT_GT(totalOf(event.at("name")).calls, 0);
    EXPECT_GE(event.at("ts").get<double>(), previous);
    EXPECT_GT(event.at("dur").get<double>(), 0);
    previous = event.at("ts");
  }
  const Profile::Clock::time_point now = Profile::Clock::now();
  profile->record(R"(a "quoted" name\)", now, now, 0, 0);
  EXPECT_EQ(events().back().at("name"), R"(a "quoted" name\)");
}

TEST_F(Profiling, ShowsThatChainsAreFused) {
  const auto chain = [&] { return tanh(x * 2 + 1) * x; };
  EXPECT_EQ(kernelsFor(chain()), 1);
  const Expr view = slice(flatten(x), 0, Slice(3, 99));
  EXPECT_EQ(kernelsFor(view), 0);
  g->getBackend()->setFusion(false);
  EXPECT_EQ(kernelsFor(chain()), 4);
}

struct Log : AutoTunerRecorder {
  void start(size_t hash) override { text += formatMessage("start{} ", hash); }
  void stop(size_t hash, bool last) override { text += formatMessage("stop{}:{} ", hash, last); }
  std::string text;
};

using TimingHooks = GraphTest;

TEST_F(TimingHooks, BracketTheStepsOfRecordedNodes) {
  const auto log = New<Log>();
  {
    const Expr x = randomParam({200, 200});
    const Expr first = tanh(x);
    const Expr last = exp(first);
    x->record(log, 9, true);
    first->record(log, 1, false);
    last->record(log, 2, true);
    square(last);
  }
  g->forward();
  EXPECT_EQ(std::exchange(log->text, ""), "start1 stop1:0 start2 stop2:1 ");
  g->backward();
  EXPECT_EQ(log->text, "start2 stop2:1 start1 ");
}

TEST_F(TimingHooks, TheTunerTriesEachCandidateFiftyTimesAndKeepsTheFastest) {
  const auto tuner = New<AutoTuner<Expr, Expr>>();
  // Sleeping can only take longer than asked, so the slow candidate's total has a floor.
  const auto candidate = [&](size_t hash, std::chrono::milliseconds pause) {
    return [=](const Expr& x) {
      Expr y = lambda({x}, {1}, Type::float32, [=](const Expr& out, const std::vector<Expr>&) {
        std::this_thread::sleep_for(pause);
        out->val()->set(hash);
      });
      y->record(tuner, hash, true);
      return y;
    };
  };
  EXPECT_ERROR(tuner->run(nullptr));
  Floats chosen;
  for (int step = 0; step < 110; ++step) {
    g->clear();
    tuner->clear();
    tuner->insert({1, candidate(1, std::chrono::milliseconds(5))});
    tuner->insert({2, candidate(2, std::chrono::milliseconds(0))});
    chosen.push_back(run(tuner->run(g->ones({1})))[0]);
  }
  tuner->clear();  // its candidates hold it
  Floats want(110, 2);
  std::fill_n(want.begin(), 50, 1);
  EXPECT_EQ(chosen, want);
}

}  // namespace
}  // namespace weft::test
