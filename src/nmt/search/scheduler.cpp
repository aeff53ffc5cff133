#include "search/scheduler.h"

#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

namespace weft::nmt {

/// A request under way. The queue and its tasks own it, so it ends with the last of them.
struct Scheduler::Job {
  explicit Job(Scheduler::Request given) : request(std::move(given)) {}
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() { error ? done.set_exception(error) : done.set_value(); }

  bool isOver() const { return *request.isCancelled; }
  bool isShort() const {
    constexpr size_t kMostItems = 4;
    return request.items <= kMostItems;
  }
  void fail(std::exception_ptr cause) {
    if (!request.isCancelled->exchange(true)) error = std::move(cause);
  }

  Scheduler::Request request;
  size_t started = 0;
  std::exception_ptr error;
  std::promise<void> done;
};

/// A task's `fail`, by which its job is found again.
struct Scheduler::Failure {
  void operator()(std::exception_ptr cause) const { job->fail(std::move(cause)); }
  static Job& jobOf(const SearchTask& task) { return *task.fail.target<Failure>()->job; }

  Ptr<Job> job;
};

struct Scheduler::State {
  /// One thread drives a lane at a time: its own, or a caller that would only wait.
  struct Lane {
    size_t number;
    Ptr<ExpressionGraph> graph, otherGraph;
    UPtr<BeamSearch> search;
    std::deque<SearchTask> waiting;
    size_t threads = 0;
    /// The short jobs that it has taken beyond its capacity.
    std::vector<std::weak_ptr<Job>> guests;
    // The mutex guards the rest.
    size_t sentences = 0;
    size_t hypotheses = 0;
    bool isDriven = false;
    std::thread thread;
  };

  explicit State(const Setup& given) : setup(given), lanes(given.workers) {
    for (size_t number = 0; number < lanes.size(); ++number) lanes[number].number = number;
  }

  ~State() {
    {
      const std::lock_guard lock(mutex);
      isStopping = true;
    }
    wake.notify_all();
    for (Lane& lane : lanes) {
      if (lane.thread.joinable()) lane.thread.join();
    }
  }

  /// How many lanes the work can keep busy, and how many sentences that gives each.
  std::pair<size_t, size_t> division() const {
    // With fewer, a lane would spend its time reading the weights.
    constexpr size_t kLeastHypotheses = 16;
    size_t sentences = 0;
    size_t hypotheses = 0;
    for (const Ptr<Job>& job : queue) {
      sentences += job->request.items - job->started;
      hypotheses += (job->request.items - job->started) * job->request.hypotheses;
    }
    for (const Lane& lane : lanes) {
      sentences += lane.sentences;
      hypotheses += lane.hypotheses;
    }
    const size_t count =
        std::clamp<size_t>(std::min(sentences, hypotheses / kLeastHypotheses), 1, lanes.size());
    return {count, (sentences + count - 1) / count};
  }

  bool mayTake(const Lane& lane) const {
    const auto [count, share] = division();
    return !queue.empty() && lane.number < count && lane.sentences < share;
  }

  bool needsDriver(const Lane& lane) const {
    return !lane.isDriven && (lane.sentences > 0 || mayTake(lane));
  }

  void wakeLanes() {
    for (Lane& lane : lanes) {
      if (!needsDriver(lane)) continue;
      if (!lane.thread.joinable()) lane.thread = std::thread(&State::serve, this, std::ref(lane));
      wake.notify_all();
    }
  }

  void serve(Lane& lane) {
    std::unique_lock lock(mutex);
    for (;;) {
      wake.wait(lock, [&] { return isStopping || needsDriver(lane); });
      if (isStopping) return;
      lane.isDriven = true;
      lock.unlock();
      while (advance(lane)) {
      }
      lock.lock();
      lane.isDriven = false;
    }
  }

  /// While a long job keeps the lanes full, each takes a few short ones beyond its capacity. They
  /// would otherwise wait for the long one's sentences, of which the longest come first.
  std::deque<Ptr<Job>>::iterator nextGuest(Lane& lane) {
    constexpr size_t kMostGuests = 4;
    std::erase_if(lane.guests, [](const std::weak_ptr<Job>& job) { return job.expired(); });
    const auto isGuest = [&](const Ptr<Job>& job) {
      return std::ranges::count(lane.guests, job, &std::weak_ptr<Job>::lock) > 0;
    };
    if (std::ranges::all_of(queue, &Job::isShort)) return queue.end();
    const auto next = std::ranges::find_if(queue, &Job::isShort);
    if (next == queue.end() || isGuest(*next)) return next;
    if (lane.guests.size() == kMostGuests) return queue.end();
    lane.guests.emplace_back(*next);
    return next;
  }

  enum class Asking { nothing, guest, anything };

  /// Notes the lane's load and its share of the threads, and gives it the next item that it asks
  /// for.
  std::pair<Ptr<Job>, size_t> report(Lane& lane, Asking asks) {
    const SearchCapacity load = lane.search ? lane.search->load() : SearchCapacity{0, 0, 0, 0};
    const std::lock_guard lock(mutex);
    lane.sentences = load.sentences + lane.waiting.size();
    lane.hypotheses = load.hypotheses;
    for (const SearchTask& task : lane.waiting)
      lane.hypotheses += task.options ? task.options->beamSize : 1;
    std::erase_if(queue, [](const Ptr<Job>& job) { return job->isOver(); });
    wakeLanes();
    const size_t busy = std::max<size_t>(std::ranges::count(lanes, true, &Lane::isDriven),
                                         queue.empty() ? 1 : division().first);
    lane.threads = (lanes.size() + lane.number % busy) / busy;
    if (asks == Asking::nothing) return {};
    const auto next = asks == Asking::anything && mayTake(lane) ? queue.begin() : nextGuest(lane);
    if (next == queue.end()) return {};
    Ptr<Job> job = std::move(*next);
    queue.erase(next);
    if (++job->started < job->request.items) queue.push_back(job);
    ++lane.sentences;
    lane.hypotheses += job->request.hypotheses;
    return {job, job->started - 1};
  }

  const Ptr<ExpressionGraph>& readied(const Lane& lane, Ptr<ExpressionGraph>& graph) const {
    if (!graph) graph = setup.newGraph(lane.number);
    if (graph->getDeviceId().type == DeviceType::cpu &&
        graph->getBackend()->getThreads() != lane.threads)
      graph->getBackend()->setThreads(lane.threads);
    return graph;
  }

  /// Fills the lane and takes a step. False if there was nothing to do.
  bool advance(Lane& lane) {
    const auto isOver = [](const SearchTask& task) { return Failure::jobOf(task).isOver(); };
    std::erase_if(lane.waiting, isOver);
    if (lane.search) lane.search->cancel(isOver);
    for (;;) {
      const bool hasCapacity = !lane.search || lane.search->hasCapacity(setup.capacity);
      // A short job's task goes on without capacity, be it a guest's or one that searches again.
      const auto task = std::ranges::find_if(lane.waiting, [&](const SearchTask& own) {
        return hasCapacity || Failure::jobOf(own).isShort();
      });
      const bool admits = task != lane.waiting.end();
      const auto [job, item] = report(lane, admits        ? Asking::nothing
                                            : hasCapacity ? Asking::anything
                                                          : Asking::guest);
      if (!job && !admits) break;
      if (admits) admit(lane, task);
      if (job && !start(lane, job, item)) return true;
    }
    if (!lane.search || lane.search->load().sentences == 0) return false;
    try {
      readied(lane, lane.graph);
      lane.search->step();
    } catch (...) {
      searchApart(lane);
    }
    return true;
  }

  /// False if the item brought no search, and so may have taken long.
  bool start(Lane& lane, const Ptr<Job>& job, size_t item) const {
    const auto search = [&lane, job](SearchTask task) {
      task.fail = Failure{job};
      lane.waiting.push_back(std::move(task));
    };
    const size_t before = lane.waiting.size();
    try {
      job->request.start(item, {search, [&] { return readied(lane, lane.otherGraph); }});
    } catch (...) {
      job->fail(std::current_exception());
    }
    return lane.waiting.size() > before;
  }

  void admit(Lane& lane, const std::deque<SearchTask>::iterator& place) const {
    SearchTask task = std::move(*place);
    lane.waiting.erase(place);
    const auto fail = task.fail;
    try {
      if (!lane.search)
        lane.search =
            std::make_unique<BeamSearch>(setup.ensemble, readied(lane, lane.graph), setup.target);
      lane.search->add(std::move(task));
    } catch (...) {
      fail(std::current_exception());
    }
  }

  /// A whole step has failed, as for lack of memory. To find whose fault that is, each job's tasks
  /// start again by themselves.
  void searchApart(Lane& lane) const {
    std::map<Job*, std::vector<SearchTask>> byJob;
    for (SearchTask& task : lane.search->cancel())
      byJob[&Failure::jobOf(task)].push_back(std::move(task));
    for (auto& [job, tasks] : byJob) {
      try {
        if (byJob.size() == 1) throw;
        for (const SearchTask& task : tasks) lane.search->add(task);
        while (lane.search->load().sentences > 0 && !job->isOver()) lane.search->step();
      } catch (...) {
        job->fail(std::current_exception());
      }
      lane.search->cancel();
    }
  }

  std::future<void> enqueue(Request request) {
    const auto job = New<Job>(std::move(request));
    if (job->request.items > 0) queue.push_back(job);
    wakeLanes();
    return job->done.get_future();
  }

  const Setup& setup;
  const pid_t process = getpid();
  std::mutex mutex;
  std::condition_variable wake;
  std::deque<Ptr<Job>> queue;
  std::vector<Lane> lanes;
  bool isStopping = false;
};

Scheduler::Scheduler(Setup setup) : setup_(std::move(setup)), state_(new State(setup_)) {}
Scheduler::~Scheduler() { delete &state(); }

// The child of a fork has none of the threads, which may have left anything half done. So it lets
// their state lie.
Scheduler::State& Scheduler::state() {
  State* own = state_;
  if (own->process == getpid()) return *own;
  auto fresh = std::make_unique<State>(setup_);
  return state_.compare_exchange_strong(own, fresh.get()) ? *fresh.release() : *own;
}

std::future<void> Scheduler::submit(Request request) {
  State& own = state();
  const std::lock_guard lock(own.mutex);
  return own.enqueue(std::move(request));
}

// Waking a thread, and being woken by it, would add a tenth to a small model's sentence. So the
// caller drives the first lane itself if that is free.
void Scheduler::run(Request request, const Poll& poll) {
  using namespace std::chrono_literals;
  State& own = state();
  State::Lane& first = own.lanes[0];
  const Ptr<std::atomic<bool>> isCancelled = request.isCancelled;
  std::unique_lock lock(own.mutex);
  const bool drives = !std::exchange(first.isDriven, true);
  std::future<void> done = own.enqueue(std::move(request));
  lock.unlock();
  std::exception_ptr interruption;
  const auto isPending = [&](std::chrono::milliseconds patience) {
    try {
      if (poll && !interruption) poll();
    } catch (...) {
      interruption = std::current_exception();
      *isCancelled = true;
    }
    return done.wait_for(patience) != std::future_status::ready;
  };
  if (drives) {
    while (isPending(0ms) && own.advance(first)) {
    }
    own.report(first, State::Asking::nothing);
    const std::lock_guard handOver(own.mutex);
    first.isDriven = false;
    own.wakeLanes();
  }
  // Hundreds of callers may wait in a server, and waking them often would take the workers' time.
  for (auto patience = kPollPeriod; isPending(patience);)
    patience = std::min(patience * 3 / 2, 10 * kPollPeriod);
  if (interruption) std::rethrow_exception(interruption);
  done.get();
}

}  // namespace weft::nmt
