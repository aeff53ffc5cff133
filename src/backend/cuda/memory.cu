#include <cstring>
#include <utility>

#include "backend/cuda/memory.h"
#include "core/convert.h"

namespace weft::kernel::cuda {
namespace {

template <class Word>
void fillWords(Word* to, Word word, int64_t count) {
  forEach(count, [=] __device__(int64_t i) { to[i] = word; });
}

bool overlap(const void* a, size_t ofA, const void* b, size_t ofB) {
  const auto first = reinterpret_cast<uintptr_t>(a);
  const auto second = reinterpret_cast<uintptr_t>(b);
  return first < second + ofB && second < first + ofA;
}

/// Arrays of whole words on their way into a mailbox or out of it, where they lie back to back.
struct TransferBatch {
  bool hasCapacityFor(const void* array, size_t size) const {
    return count < kMostTransfers && bytes + size <= Channel::kMailboxBytes &&
           (reinterpret_cast<uintptr_t>(array) | size) % sizeof(uint32_t) == 0;
  }
  void add(const Transfer& move) {
    moves[count++] = move;
    bytes += move.bytes;
  }

  Transfer moves[kMostTransfers];
  size_t count = 0;
  size_t bytes = 0;
};

__global__ void moveWords(const __grid_constant__ TransferBatch batch) {
  const Transfer& move = batch.moves[blockIdx.x % batch.count];
  const size_t i = blockIdx.x / batch.count * kBlock + threadIdx.x;
  if (i < move.bytes / sizeof(uint32_t))
    static_cast<uint32_t*>(move.to)[i] = static_cast<const uint32_t*>(move.from)[i];
}

void move(const TransferBatch& batch) {
  size_t longest = 0;
  for (const Transfer& own : std::span(batch.moves, batch.count))
    longest = std::max(longest, own.bytes);
  const int64_t each = divideUp(static_cast<int64_t>(longest / sizeof(uint32_t)), kBlock);
  launch(moveWords, {static_cast<int64_t>(batch.count) * each, dim3(kBlock)}, batch);
}

/// What the calling thread is in the middle of. It has no destructor, as a static graph may end
/// after the thread's variables.
struct Caller {
  uint64_t stint;
  GpuMemory* diverted;
  cudaStream_t diversion;
  GpuMemory* gatherer;
  TransferBatch gathered;
};
thread_local Caller caller{};

/// The host's side of a batch.
std::vector<uint8_t>& batchContents() {
  static thread_local std::vector<uint8_t> contents;
  return contents;
}

}  // namespace

GpuMemory::GpuMemory(size_t number)
    : MemorySpace({number, DeviceType::gpu}), gpu(Device::of(number)) {
  check(cudaSetDevice(gpu.number));
  channel_ = gpu.borrowChannel();
}

// The wait keeps a late fault from the channel's next graph.
GpuMemory::~GpuMemory() {
  const PassingVisit visit(gpu.number);
  cudaStreamSynchronize(channel_->stream);
  gpu.giveBack(std::move(channel_));
}

// A thread that stays with one graph, which no other thread touches, needs no fence.
void GpuMemory::chooseStream() {
  static std::atomic<uint64_t> stints = 0;
  check(cudaSetDevice(gpu.number));
  if (caller.stint == 0 || caller.stint != stint_) {
    gpu.fence();
    stint_ = caller.stint = ++stints;
  }
  currentStream = caller.diverted == this ? caller.diversion : channel_->stream;
}

void GpuMemory::makeCurrent() {
  sendGathered();
  chooseStream();
}

void GpuMemory::divert(cudaStream_t stream, const std::function<void()>& work) {
  struct Undo {
    ~Undo() { caller.diverted = nullptr; }
  } const undo;
  makeCurrent();
  caller.diverted = this;
  caller.diversion = stream;
  work();
}

uint8_t* GpuMemory::mailbox() {
  if (!channel_->mailbox) {
    check(cudaSetDevice(gpu.number));
    channel_->mailbox = gpu.allocate(Channel::kMailboxBytes);
  }
  return channel_->mailbox.get();
}

Pages GpuMemory::allocate(size_t bytes) {
  check(cudaSetDevice(gpu.number));
  Pages pages = gpu.allocate(bytes);
  pages.get_deleter().release = [](uint8_t* start, size_t size) {
    try {
      sendGathered();         // which may be bound for this very memory
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // CUDA reports it again at the next call.
    }
    Device::release(start, size);
  };
  return pages;
}

void GpuMemory::fill(void* to, const void* element, size_t size, size_t count) {
  if (count == 0) return;
  makeCurrent();
  const auto* first = static_cast<const uint8_t*>(element);
  if (std::all_of(first, first + size, [&](uint8_t byte) { return byte == *first; }))
    return check(cudaMemsetAsync(to, *first, size * count, currentStream));
  visitWord(size, [&]<class Word>(Word word) {
    std::memcpy(&word, element, sizeof word);
    fillWords(static_cast<Word*>(to), word, count);
  });
}

void GpuMemory::copy(void* to, const void* from, size_t bytes) {
  if (bytes == 0 || to == from) return;
  makeCurrent();
  if (overlap(to, bytes, from, bytes)) {
    if (caller.diverted == this) throwError("a copy between overlapping arrays cannot be recorded");
    const Pages between = allocate(bytes);
    copy(between.get(), from, bytes);
    return copy(to, between.get(), bytes);
  }
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, currentStream));
}

void GpuMemory::upload(void* to, const void* from, size_t bytes) {
  if (bytes == 0) return;
  TransferBatch& batch = caller.gathered;
  const auto isOverwritten = [&](const Transfer& own) {
    return overlap(own.to, own.bytes, to, bytes);
  };
  if (caller.gatherer != this || !batch.hasCapacityFor(to, bytes) ||
      std::ranges::any_of(std::span(batch.moves, batch.count), isOverwritten)) {
    makeCurrent();
    return gpu.upload(to, from, bytes);
  }
  batchContents().resize(batch.bytes + bytes);
  std::memcpy(batchContents().data() + batch.bytes, from, bytes);
  batch.add({to, mailbox() + batch.bytes, bytes});
}

void GpuMemory::sendGathered() {
  if (caller.gathered.count == 0) return;
  const TransferBatch batch = std::exchange(caller.gathered, {});
  GpuMemory& memory = *caller.gatherer;
  memory.chooseStream();
  memory.gpu.upload(memory.mailbox(), batchContents().data(), batch.bytes);
  move(batch);
}

void GpuMemory::gatherUploads(const std::function<void()>& work) {
  sendGathered();
  struct Undo {
    GpuMemory* before;
    ~Undo() {
      caller.gatherer = before;
      caller.gathered = {};
    }
  } const undo{std::exchange(caller.gatherer, this)};
  try {
    work();
  } catch (...) {
    sendGathered();
    throw;
  }
  sendGathered();
}

void GpuMemory::download(void* to, const void* from, size_t bytes) {
  makeCurrent();
  if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, currentStream));
  synchronize();
}

void GpuMemory::downloadTogether(std::span<const Transfer> transfers) {
  TransferBatch batch;
  for (const auto& [to, from, bytes] : transfers) {
    if (!batch.hasCapacityFor(from, bytes)) return MemorySpace::downloadTogether(transfers);
    batch.add({mailbox() + batch.bytes, from, bytes});
  }
  makeCurrent();
  move(batch);
  batchContents().resize(batch.bytes);
  download(batchContents().data(), mailbox(), batch.bytes);
  const uint8_t* next = batchContents().data();
  for (const auto& [to, from, bytes] : transfers)
    std::copy_n(std::exchange(next, next + bytes), bytes, static_cast<uint8_t*>(to));
}

void GpuMemory::synchronize() {
  makeCurrent();
  check(cudaStreamSynchronize(currentStream));
  if (const uint64_t fault = std::exchange(*channel_->fault, 0); fault != 0) {
    throwError("a kernel on GPU {} met index {}, which is outside an axis of extent {}", device.no,
               static_cast<int32_t>(fault & UINT32_MAX), (fault >> 32) - 1);
  }
}

}  // namespace weft::kernel::cuda
