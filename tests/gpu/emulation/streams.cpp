// Streams, events and graphs. Nothing runs before something makes it, so a missing dependency or
// wait gives a wrong result every time.
#include <algorithm>
#include <chrono>
#include <deque>
#include <memory>
#include <thread>
#include <vector>

#include "emulation.h"

namespace {

struct Queue;

/// The first `count` operations of a queue.
struct Point {
  std::shared_ptr<Queue> queue;
  uint64_t count = 0;
};

struct Operation {
  std::vector<Point> after;
  emulation::Work work;
};

struct Queue {
  uint64_t issued() const { return done + waiting.size(); }

  int gpu;
  bool isBlocking;
  std::deque<Operation> waiting;
  uint64_t done = 0;
};

}  // namespace

struct EmulatedGraph {
  std::vector<emulation::Work> nodes;
  size_t kernels = 0;
};

struct EmulatedStream {
  std::shared_ptr<Queue> queue;
  std::unique_ptr<EmulatedGraph> captured;
};

struct EmulatedEvent {
  int gpu;
  Point point;
};

namespace {

constexpr size_t kMostWaiting = emulation::kDefersWork ? 1024 : 0;

/// Each GPU's streams, the default one first.
std::vector<EmulatedStream*>& streamsOf(int gpu) {
  static auto* const all = new std::vector<EmulatedStream*>[emulation::kGpus];
  if (all[gpu].empty())
    all[gpu].push_back(new EmulatedStream{std::make_shared<Queue>(Queue{gpu, true})});
  return all[gpu];
}

EmulatedStream& resolved(cudaStream_t stream) {
  return stream ? *stream : *streamsOf(emulation::currentGpu())[0];
}

Point endOf(const EmulatedStream& stream) { return {stream.queue, stream.queue->issued()}; }
bool isReached(const Point& point) { return !point.queue || point.queue->done >= point.count; }

/// Runs all that the point needs. False if some of that waits for another GPU.
bool reach(const Point& point) {
  while (!isReached(point)) {
    const Operation& next = point.queue->waiting.front();
    if (!std::ranges::all_of(next.after, reach)) return false;
    emulation::setAccess(true);
    const bool isDone = !next.work || next.work();
    emulation::setAccess(false);
    if (!isDone) return false;
    point.queue->waiting.pop_front();
    ++point.queue->done;
  }
  return true;
}

void waitFor(const std::vector<Point>& points) {
  using namespace std::chrono_literals;
  auto held = emulation::lock();
  if (!std::ranges::all_of(points, isReached)) ++emulation::counts().waits;
  for (int tries = 0; !std::ranges::all_of(points, reach); ++tries) {
    emulation::require(tries < 20'000, "the host waits for an exchange that never ends");
    held.unlock();
    std::this_thread::sleep_for(1ms);
    held.lock();
  }
}

// The default stream waits for all blocking streams, and they for it.
cudaError_t add(cudaStream_t given, Operation operation) {
  const auto held = emulation::lock();
  EmulatedStream& stream = resolved(given);
  Queue& queue = *stream.queue;
  if (queue.gpu != emulation::currentGpu()) return cudaErrorInvalidResourceHandle;
  if (stream.captured) {
    emulation::require(operation.work != nullptr, "events are not captured");
    stream.captured->nodes.push_back(std::move(operation.work));
    return cudaSuccess;
  }
  const std::vector<EmulatedStream*>& all = streamsOf(queue.gpu);
  for (const EmulatedStream* other : all) {
    const bool meets = other != &stream && (!given || other == all[0]);
    if (!meets || !queue.isBlocking || !other->queue->isBlocking) continue;
    emulation::require(!other->captured, "the default stream breaks the capture of a blocking one");
    if (!isReached(endOf(*other))) operation.after.push_back(endOf(*other));
  }
  queue.waiting.push_back(std::move(operation));
  if (queue.waiting.size() > kMostWaiting) reach({stream.queue, queue.issued() - kMostWaiting});
  return cudaSuccess;
}

}  // namespace

namespace emulation {

cudaError_t enqueue(cudaStream_t stream, Work work) { return add(stream, {{}, std::move(work)}); }

cudaError_t enqueueKernel(cudaStream_t stream, std::function<void()> kernel) {
  const auto held = lock();
  ++(isCaptured(stream) ? stream->captured->kernels : counts().kernels);
  return enqueue(stream, [kernel = std::move(kernel), skips = weftStandIn()->skipsKernels] {
    if (!skips) kernel();
    return true;
  });
}

bool isCaptured(cudaStream_t stream) { return stream && stream->captured; }

void waitForDevice() {
  std::vector<Point> ends;
  {
    const auto held = lock();
    for (const EmulatedStream* stream : streamsOf(currentGpu())) ends.push_back(endOf(*stream));
  }
  waitFor(ends);
}

}  // namespace emulation

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  const auto held = emulation::lock();
  const int gpu = emulation::currentGpu();
  *stream = new EmulatedStream{std::make_shared<Queue>(Queue{gpu, flags == cudaStreamDefault})};
  streamsOf(gpu).push_back(*stream);
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  const auto held = emulation::lock();
  reach(endOf(*stream));
  std::erase(streamsOf(stream->queue->gpu), stream);
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  emulation::require(!emulation::isCaptured(stream), "a captured stream cannot be waited for");
  if (!stream) add(stream, {});
  Point end;
  {
    const auto held = emulation::lock();
    end = endOf(resolved(stream));
  }
  waitFor({end});
  return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  const auto held = emulation::lock();
  return reach(endOf(resolved(stream))) ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  const auto held = emulation::lock();
  return add(stream, {{event->point}});
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new EmulatedEvent{emulation::currentGpu()};
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const auto held = emulation::lock();
  if (event->gpu != emulation::currentGpu()) return cudaErrorInvalidResourceHandle;
  const cudaError_t status = add(stream, {});
  event->point = endOf(resolved(stream));
  return status;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  waitFor({event->point});
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  const auto held = emulation::lock();
  delete event;
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  const auto held = emulation::lock();
  if (!stream || stream->captured) return cudaErrorInvalidValue;
  if (emulation::currentGpu() == 1) return cudaErrorNotSupported;
  stream->captured = std::make_unique<EmulatedGraph>();
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const auto held = emulation::lock();
  *graph = stream->captured.release();
  return *graph ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 uint64_t /*flags*/) {
  *executable = new EmulatedGraph(*graph);
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  const auto held = emulation::lock();
  emulation::unpoisonAll();  // its kernels use scratch memory that has been given back since
  ++emulation::counts().graphLaunches;
  emulation::counts().kernels += executable->kernels;
  for (const emulation::Work& node : executable->nodes) {
    if (const cudaError_t status = emulation::enqueue(stream, node); status != cudaSuccess)
      return status;
  }
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return cudaGraphDestroy(executable);
}
