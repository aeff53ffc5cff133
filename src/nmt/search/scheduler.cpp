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
  /// One thread drives a worker at a time: its own, or a caller that would only wait.
  struct Worker {
    size_t number;
    Ptr<ExpressionGraph> graph, otherGraph;
    UPtr<BeamSearch> search;
    std::deque<SearchTask> waiting;
    size_t threads = 0;
    /// The short jobs that it has taken beyond its capacity.
    std::vector<std::weak_ptr<Job>> extraJobs;
    // The mutex guards the rest.
    size_t sentences = 0;
    size_t hypotheses = 0;
    bool isDriven = false;
    std::thread thread;
  };

  explicit State(const Setup& given) : setup(given), workers(given.workers) {
    for (size_t number = 0; number < workers.size(); ++number) workers[number].number = number;
  }

  ~State() {
    {
      const std::lock_guard lock(mutex);
      isStopping = true;
    }
    wake.notify_all();
    for (Worker& worker : workers) {
      if (worker.thread.joinable()) worker.thread.join();
    }
  }

  /// How many workers the work can keep busy, and how many sentences that gives each.
  std::pair<size_t, size_t> division() const {
    // With fewer, a worker would spend its time reading the weights.
    constexpr size_t kLeastHypotheses = 16;
    size_t sentences = 0;
    size_t hypotheses = 0;
    for (const Ptr<Job>& job : queue) {
      sentences += job->request.items - job->started;
      hypotheses += (job->request.items - job->started) * job->request.hypotheses;
    }
    for (const Worker& worker : workers) {
      sentences += worker.sentences;
      hypotheses += worker.hypotheses;
    }
    const size_t count =
        std::clamp<size_t>(std::min(sentences, hypotheses / kLeastHypotheses), 1, workers.size());
    return {count, (sentences + count - 1) / count};
  }

  bool mayTake(const Worker& worker) const {
    const auto [count, share] = division();
    return !queue.empty() && worker.number < count && worker.sentences < share;
  }

  bool needsDriver(const Worker& worker) const {
    return !worker.isDriven && (worker.sentences > 0 || mayTake(worker));
  }

  void wakeWorkers() {
    for (Worker& worker : workers) {
      if (!needsDriver(worker)) continue;
      if (!worker.thread.joinable())
        worker.thread = std::thread(&State::serve, this, std::ref(worker));
      wake.notify_all();
    }
  }

  void serve(Worker& worker) {
    std::unique_lock lock(mutex);
    for (;;) {
      wake.wait(lock, [&] { return isStopping || needsDriver(worker); });
      if (isStopping) return;
      worker.isDriven = true;
      lock.unlock();
      while (advance(worker)) {
      }
      lock.lock();
      worker.isDriven = false;
    }
  }

  /// While a long job keeps the workers full, each takes a few short ones beyond its capacity. They
  /// would otherwise wait for the long one's sentences, of which the longest come first.
  std::deque<Ptr<Job>>::iterator nextExtraJob(Worker& worker) {
    constexpr size_t kMostExtraJobs = 4;
    std::erase_if(worker.extraJobs, [](const std::weak_ptr<Job>& job) { return job.expired(); });
    const auto isExtra = [&](const Ptr<Job>& job) {
      return std::ranges::count(worker.extraJobs, job, &std::weak_ptr<Job>::lock) > 0;
    };
    if (std::ranges::all_of(queue, &Job::isShort)) return queue.end();
    const auto next = std::ranges::find_if(queue, &Job::isShort);
    if (next == queue.end() || isExtra(*next)) return next;
    if (worker.extraJobs.size() == kMostExtraJobs) return queue.end();
    worker.extraJobs.emplace_back(*next);
    return next;
  }

  enum class Asking { nothing, extraJob, anything };

  /// Notes the worker's load and its share of the threads, and gives it the next item that it asks
  /// for.
  std::pair<Ptr<Job>, size_t> report(Worker& worker, Asking asks) {
    const SearchCapacity load = worker.search ? worker.search->load() : SearchCapacity{0, 0, 0, 0};
    const std::lock_guard lock(mutex);
    worker.sentences = load.sentences + worker.waiting.size();
    worker.hypotheses = load.hypotheses;
    for (const SearchTask& task : worker.waiting)
      worker.hypotheses += task.options ? task.options->beamSize : 1;
    std::erase_if(queue, [](const Ptr<Job>& job) { return job->isOver(); });
    wakeWorkers();
    const size_t busy = std::max<size_t>(std::ranges::count(workers, true, &Worker::isDriven),
                                         queue.empty() ? 1 : division().first);
    worker.threads = (workers.size() + worker.number % busy) / busy;
    if (asks == Asking::nothing) return {};
    const auto next =
        asks == Asking::anything && mayTake(worker) ? queue.begin() : nextExtraJob(worker);
    if (next == queue.end()) return {};
    Ptr<Job> job = std::move(*next);
    queue.erase(next);
    if (++job->started < job->request.items) queue.push_back(job);
    ++worker.sentences;
    worker.hypotheses += job->request.hypotheses;
    return {job, job->started - 1};
  }

  const Ptr<ExpressionGraph>& readied(const Worker& worker, Ptr<ExpressionGraph>& graph) const {
    if (!graph) graph = setup.newGraph(worker.number);
    if (graph->getDeviceId().type == DeviceType::cpu &&
        graph->getBackend()->getThreads() != worker.threads)
      graph->getBackend()->setThreads(worker.threads);
    return graph;
  }

  /// Fills the worker and takes a step. False if there was nothing to do.
  bool advance(Worker& worker) {
    const auto isOver = [](const SearchTask& task) { return Failure::jobOf(task).isOver(); };
    std::erase_if(worker.waiting, isOver);
    if (worker.search) worker.search->cancel(isOver);
    for (;;) {
      const bool hasCapacity = !worker.search || worker.search->hasCapacity(setup.capacity);
      // A short job's task goes on beyond the capacity, whether it is an extra job's or searches
      // again.
      const auto task = std::ranges::find_if(worker.waiting, [&](const SearchTask& own) {
        return hasCapacity || Failure::jobOf(own).isShort();
      });
      const bool admits = task != worker.waiting.end();
      const auto [job, item] = report(worker, admits        ? Asking::nothing
                                              : hasCapacity ? Asking::anything
                                                            : Asking::extraJob);
      if (!job && !admits) break;
      if (admits) admit(worker, task);
      if (job && !start(worker, job, item)) return true;
    }
    if (!worker.search || worker.search->load().sentences == 0) return false;
    try {
      readied(worker, worker.graph);
      worker.search->step();
    } catch (...) {
      searchApart(worker);
    }
    return true;
  }

  /// False if the item brought no search, and so may have taken long.
  bool start(Worker& worker, const Ptr<Job>& job, size_t item) const {
    const auto search = [&worker, job](SearchTask task) {
      task.fail = Failure{job};
      worker.waiting.push_back(std::move(task));
    };
    const size_t before = worker.waiting.size();
    try {
      job->request.start(item, {search, [&] { return readied(worker, worker.otherGraph); }});
    } catch (...) {
      job->fail(std::current_exception());
    }
    return worker.waiting.size() > before;
  }

  void admit(Worker& worker, const std::deque<SearchTask>::iterator& place) const {
    SearchTask task = std::move(*place);
    worker.waiting.erase(place);
    const auto fail = task.fail;
    try {
      if (!worker.search)
        worker.search = std::make_unique<BeamSearch>(setup.ensemble, readied(worker, worker.graph),
                                                     setup.target);
      worker.search->add(std::move(task));
    } catch (...) {
      fail(std::current_exception());
    }
  }

  /// A whole step has failed, as for lack of memory. To find whose fault that is, each job's tasks
  /// start again by themselves.
  void searchApart(Worker& worker) const {
    std::map<Job*, std::vector<SearchTask>> byJob;
    for (SearchTask& task : worker.search->cancel())
      byJob[&Failure::jobOf(task)].push_back(std::move(task));
    for (auto& [job, tasks] : byJob) {
      try {
        if (byJob.size() == 1) throw;
        for (const SearchTask& task : tasks) worker.search->add(task);
        while (worker.search->load().sentences > 0 && !job->isOver()) worker.search->step();
      } catch (...) {
        job->fail(std::current_exception());
      }
      worker.search->cancel();
    }
  }

  std::future<void> enqueue(Request request) {
    const auto job = New<Job>(std::move(request));
    if (job->request.items > 0) queue.push_back(job);
    wakeWorkers();
    return job->done.get_future();
  }

  const Setup& setup;
  const pid_t process = getpid();
  std::mutex mutex;
  std::condition_variable wake;
  std::deque<Ptr<Job>> queue;
  std::vector<Worker> workers;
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
// caller drives the first worker itself if that is free.
void Scheduler::run(Request request, const Poll& poll) {
  using namespace std::chrono_literals;
  State& own = state();
  State::Worker& first = own.workers[0];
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
    own.wakeWorkers();
  }
  // Hundreds of callers may wait in a server, and waking them often would take the workers' time.
  for (auto patience = kPollPeriod; isPending(patience);)
    patience = std::min(patience * 3 / 2, 10 * kPollPeriod);
  if (interruption) std::rethrow_exception(interruption);
  done.get();
}

}  // namespace weft::nmt
