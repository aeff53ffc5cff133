#include "decode/search_crew.h"

#include <algorithm>
#include <atomic>
#include <future>

namespace weft::nmt {
namespace {

SearchRoom roomOf(const System& system, size_t beamSize) {
  // More hypotheses make products no faster, and each shortlist has a matrix of its own.
  const Options& options = system.options;
  const bool isOnGpu = !gpusOf(options).empty();
  const size_t hypotheses = isOnGpu ? 1024 : 128;
  const size_t enough =
      std::clamp<size_t>(hypotheses / beamSize, 1, system.shortlist ? 16 : hypotheses / 2);
  SearchRoom room{options.has("mini-batch") ? options.get<size_t>("mini-batch") : enough};
  if (isOnGpu) room.sourceWords = 8192;
  if (const auto words = options.get<size_t>("mini-batch-words"); words > 0)
    room.sourceWords = std::min(words, room.sourceWords);
  return room;
}

}  // namespace

SearchCrew::SearchCrew(const System& system, const SearchOptions& options)
    : system_(system),
      options_(options),
      gpus_(gpusOf(system.options).size()),
      threads_(gpus_ > 0 ? gpus_ : system.graph->getBackend()->getThreads()),
      room_(roomOf(system, options.beamSize)) {
  workers_.push_back({system.graph, {system.ensemble, system.graph, system.target, options}});
}

void SearchCrew::run(const std::vector<size_t>& lines, const Prepare& prepare, const Poll& poll) {
  // With fewer, a worker would spend its time reading the weights.
  constexpr size_t kLeastHypotheses = 16;
  const size_t count = std::max<size_t>(
      std::min({threads_, lines.size(), lines.size() * options_.beamSize / kLeastHypotheses}), 1);
  while (workers_.size() < count) {
    const Ptr<ExpressionGraph> graph = system_.newGraph(workers_.size());
    workers_.push_back({graph, {system_.ensemble, graph, system_.target, options_}});
  }
  SearchRoom room = room_;
  if (count > 1) room.sentences = std::min(room.sentences, (lines.size() + count - 1) / count);

  std::atomic<size_t> next = 0;
  std::atomic<bool> isCancelled = false;
  struct Cancelled {};
  const auto work = [&](size_t number) {
    Backend& backend = *workers_[number].graph->getBackend();
    if (const size_t threads = (threads_ + number) / count;
        gpus_ == 0 && backend.getThreads() != threads)
      backend.setThreads(threads);
    std::deque<SearchTask> tasks;
    const auto feed = [&]() -> std::optional<SearchTask> {
      while (tasks.empty()) {
        const size_t i = next++;
        if (i >= lines.size()) return std::nullopt;
        prepare(lines[i], tasks);
      }
      SearchTask task = std::move(tasks.front());
      tasks.pop_front();
      return task;
    };
    try {
      workers_[number].search.run(feed, room, [&] {
        if (isCancelled) throw Cancelled();
        if (number == 0 && poll) poll();
      });
    } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): whoever cancelled has the error
    } catch (...) {
      isCancelled = true;
      throw;
    }
  };
  std::vector<std::future<void>> others;
  try {
    for (size_t number = 1; number < count; ++number)
      others.push_back(std::async(std::launch::async, work, number));
    work(0);
    for (std::future<void>& other : others) {
      while (poll && other.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready)
        poll();
      other.get();
    }
  } catch (...) {
    isCancelled = true;
    throw;
  }
}

}  // namespace weft::nmt
