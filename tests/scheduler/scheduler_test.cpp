#include "search/scheduler.h"

#include <weft/operators.h>

#include <algorithm>
#include <thread>

#include "support/fixture.h"

namespace weft::test {
namespace {

constexpr nmt::Word kPoison = 3;

/// Always says `a`. It notes its widest step, and fails on a source that starts with `kPoison`.
class Babbler : public nmt::Model {
  struct Steps : nmt::Decoder {
    Expr step(const std::vector<IndexType>& parents, const nmt::Sentence& /*last*/,
              const nmt::Arrivals& arrivals) override {
      for (size_t i = 0; i < arrivals.sources.size(); ++i) {
        if (arrivals.sources[i][0] == kPoison) throwError("poisoned");
      }
      const size_t count = parents.size() + arrivals.sources.size();
      *widest = std::max(widest->load(), count);
      return rows(graph->constant({1, 4}, inits::fromVector(Floats{-50, 0, 9, 0})),
                  std::vector<IndexType>(count));
    }
    Ptr<ExpressionGraph> graph;
    std::atomic<size_t>* widest = nullptr;
  };

 public:
  Expr logits(const Ptr<ExpressionGraph>& /*graph*/,
              const nmt::SentencePairs& /*batch*/) const override {
    throwError("the search has no use for this");
  }
  UPtr<nmt::Decoder> startDecoding(const Ptr<ExpressionGraph>& graph,
                                   const nmt::DecodingRequest& /*request*/) const override {
    auto steps = std::make_unique<Steps>();
    steps->graph = graph;
    steps->widest = &widest;
    return steps;
  }

  mutable std::atomic<size_t> widest = 0;
};

class Scheduling : public Scratch {
 protected:
  void SetUp() override {
    Scratch::SetUp();
    scheduler = std::make_unique<nmt::Scheduler>(
        nmt::Scheduler::Setup{.ensemble = {{model}},
                              .target = nmt::Vocabulary(write("v.txt", "</s>\n<unk>\na\nb\n")),
                              .newGraph = [](size_t) { return makeGraph({.inference = true}); }});
  }

  /// One sentence, whose output is to have that many words. `result` gets it.
  nmt::Scheduler::Request request(size_t words, nmt::Sentence& result, nmt::Word first = 2) const {
    const auto start = [=, &result, gate = gate](size_t, const nmt::Scheduler::Worker& worker) {
      gate.wait();
      worker.search({.source = {first, 0},
                     .finish = [&result](auto beam) { result = beam.at(0).words; },
                     .options = New<const nmt::SearchOptions>(nmt::SearchOptions{
                         .beamSize = 1, .minLength = words, .maxLength = words})});
    };
    return {.items = 1, .start = start};
  }

  Ptr<Babbler> model = New<Babbler>();
  /// No request starts before this opens, so that all are in the queue together.
  std::promise<void> opener;
  std::shared_future<void> gate = opener.get_future();
  UPtr<nmt::Scheduler> scheduler;
};

TEST_F(Scheduling, RequestsShareStepsAndKeepTheirOwnOptions) {
  std::vector<nmt::Sentence> results(8);
  std::vector<std::future<void>> futures(results.size());
  for (size_t i = 0; i < results.size(); ++i)
    futures[i] = scheduler->submit(request(i + 1, results[i]));
  opener.set_value();
  for (size_t i = 0; i < results.size(); ++i) {
    futures[i].get();
    EXPECT_EQ(results[i], nmt::Sentence(i + 1, 2));
  }
  EXPECT_EQ(model->widest, results.size());
}

TEST_F(Scheduling, ARequestFailsOrIsCancelledAlone) {
  nmt::Sentence good, poisoned, endless;
  const nmt::Scheduler::Request toCancel = request(100000, endless);
  std::future<void> first = scheduler->submit(request(5, good));
  std::future<void> inAStep = scheduler->submit(request(5, poisoned, kPoison));
  std::future<void> atItsStart = scheduler->submit(
      {.items = 3, .start = [](size_t, const auto&) { throwError("no such line"); }});
  opener.set_value();
  EXPECT_ERROR(inAStep.get(), "poisoned");
  EXPECT_ERROR(atItsStart.get(), "no such line");
  first.get();
  EXPECT_EQ(good, nmt::Sentence(5, 2));

  size_t polls = 0;
  std::future<void> beside = scheduler->submit(request(50, good));
  EXPECT_ERROR(scheduler->run(toCancel,
                              [&] {
                                if (++polls > 1) throwError("enough");
                              }),
               "enough");
  beside.get();
  EXPECT_EQ(good, nmt::Sentence(50, 2));
  EXPECT_TRUE(endless.empty() && poisoned.empty());
}

TEST_F(Scheduling, AShortRequestPassesALongOneThatFillsTheBatch) {
  nmt::Sentence never, brief;
  nmt::Scheduler::Request endless = request(100000, never);
  endless.items = 1000;
  const nmt::Submission running(*scheduler, endless);
  opener.set_value();
  const size_t capacity = nmt::SearchCapacity().sentences;
  while (model->widest < capacity) std::this_thread::yield();
  for (int i = 0; i < 10; ++i) scheduler->run(request(3, brief), {});
  EXPECT_EQ(brief, nmt::Sentence(3, 2));
  EXPECT_TRUE(never.empty());
  EXPECT_EQ(model->widest, capacity + 1);
}

TEST_F(Scheduling, ManyCallersShareTwoWorkersAndSomeLeave) {
  scheduler = std::make_unique<nmt::Scheduler>(
      nmt::Scheduler::Setup{.ensemble = {{model}},
                            .target = nmt::Vocabulary("v.txt"),
                            .newGraph = [](size_t) { return makeGraph({.inference = true}); },
                            .workers = 2});
  opener.set_value();
  const auto call = [&](size_t caller) {
    for (size_t words = 1; words <= 20; ++words) {
      nmt::Sentence result;
      if ((caller + words) % 5 == 0) {
        const nmt::Submission abandoned(*scheduler, request(100000, result));
        continue;
      }
      scheduler->run(request(words, result), {});
      EXPECT_EQ(result, nmt::Sentence(words, 2));
    }
  };
  std::vector<std::jthread> callers(48);
  for (size_t i = 0; i < callers.size(); ++i) callers[i] = std::jthread(call, i);
}

}  // namespace
}  // namespace weft::test
