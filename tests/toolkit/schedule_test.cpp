#include <weft/optim.h>

#include "support/fixture.h"

namespace weft::test {
namespace {

using optim::Period;
using optim::Schedule;
using Event = Schedule::Event;
using Strategy = Schedule::Strategy;

TEST(Period, ReadsMultiplesAndUnits) {
  EXPECT_EQ(Period::parse("5000").count, 5000U);
  EXPECT_EQ(Period::parse("1.1Ku").count, 1100U);
  EXPECT_EQ(Period::parse("2Tt").count, 2'000'000'000'000U);
  EXPECT_EQ(Period::parse("1Gt").unit, Period::Unit::labels);
  EXPECT_EQ(Period::parse("8e").unit, Period::Unit::epochs);
  for (const char* bad : {"", "u", "-1", "1.5e", "10x", "nan", "1e30"}) {
    EXPECT_ERROR(Period::parse(bad), "is not a whole number") << bad;
  }
}

TEST(Schedule, WarmsUpThenFallsAsARoot) {
  const Schedule schedule{.rate = 1,
                          .warmup = {10},
                          .warmupStartRate = 0.2f,
                          .inverseSqrt = {10},
                          .inverseSqrtStart = {20}};
  EXPECT_FLOAT_EQ(schedule.rateAt({.updates = 0}), 0.2f);
  EXPECT_FLOAT_EQ(schedule.rateAt({.updates = 5}), 0.6f);
  EXPECT_FLOAT_EQ(schedule.rateAt({.updates = 20}), 1);
  EXPECT_FLOAT_EQ(schedule.rateAt({.updates = 50}), 0.5f);

  const Schedule byLabels{.rate = 1, .warmup = Period::parse("1kt")};
  EXPECT_FLOAT_EQ(byLabels.rateAt({.updates = 900, .labels = 250}), 0.25f);
}

TEST(Schedule, EachStrategyDecaysAtItsOwnEvents) {
  const auto decays = [](Strategy strategy, Event event, const optim::Progress& progress) {
    Schedule schedule{.rate = 1,
                      .decay = 0.5f,
                      .strategy = strategy,
                      .decayStart = 3,
                      .decayAlsoFrom = 2,
                      .decayEvery = 4};
    const bool fell = schedule.observe(event, progress);
    EXPECT_EQ(schedule.rateAt(progress), fell ? 0.5f : 1);
    return fell;
  };
  EXPECT_FALSE(decays(Strategy::epoch, Event::epochStarted, {.epoch = 2, .updates = 9}));
  EXPECT_TRUE(decays(Strategy::epoch, Event::epochStarted, {.epoch = 3}));
  EXPECT_FALSE(decays(Strategy::epoch, Event::updateDone, {.epoch = 3}));
  EXPECT_FALSE(decays(Strategy::epochOrUpdates, Event::epochStarted, {.epoch = 2, .updates = 1}));
  EXPECT_TRUE(decays(Strategy::epochOrUpdates, Event::epochStarted, {.epoch = 2, .updates = 2}));
  EXPECT_FALSE(decays(Strategy::epochOrStalls, Event::epochStarted, {.epoch = 2, .updates = 9}));
  EXPECT_TRUE(decays(Strategy::epochOrStalls, Event::epochStarted, {.epoch = 2, .mostStalled = 2}));
  EXPECT_TRUE(decays(Strategy::updates, Event::updateDone, {.updates = 7}));
  EXPECT_FALSE(decays(Strategy::updates, Event::updateDone, {.updates = 8}));
  EXPECT_TRUE(decays(Strategy::stalls, Event::validationStalled, {.stalled = 6}));
  EXPECT_FALSE(decays(Strategy::stalls, Event::validationStalled, {.stalled = 4}));
}

TEST(Schedule, ADecayCanRepeatTheWarmUp) {
  Schedule schedule{.rate = 1,
                    .warmup = {4},
                    .decay = 0.5f,
                    .strategy = Strategy::updates,
                    .decayRepeatsWarmup = true};
  ASSERT_TRUE(schedule.observe(Event::updateDone, {.updates = 10}));
  EXPECT_FLOAT_EQ(schedule.rateAt({.updates = 11}), 0.125f);
  EXPECT_FLOAT_EQ(schedule.rateAt({.updates = 15}), 0.5f);
}

TEST(Schedule, AnnealsAfterItsWarmUp) {
  Schedule schedule{.rate = 5, .warmup = {10}, .annealUntil = {40}, .finalRate = 1};
  const auto rates = [&] {
    Floats all;
    for (const uint64_t updates : {5, 10, 20, 40, 99}) all.push_back(schedule.rateAt(updates));
    return all;
  };
  EXPECT_VALUES(rates(), {2.5f, 5, 4, 1, 1});
  schedule.curve = Schedule::Curve::linear;
  EXPECT_VALUES(rates(), {2.5f, 5, 11.f / 3, 1, 1});
}

}  // namespace
}  // namespace weft::test
