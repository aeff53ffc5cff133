#include "weft/team.h"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <thread>

#include "core/memory_space.h"
#include "core/modules.h"
#include "team/link.h"
#include "team/meeting.h"
#include "weft/backend.h"

namespace weft {
namespace {

/// The number in the first of those variables that is set.
std::optional<size_t> numberInEnvironment(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name)) return std::strtoul(value, nullptr, 10);
  }
  return std::nullopt;
}

/// Null unless a launcher started this process: Open MPI's, one that speaks PMIx, or one that
/// speaks PMI, as those of MPICH, Intel MPI and MVAPICH do.
team::Processes* joinProcesses() {
  const std::optional<size_t> rank = numberInEnvironment(
      {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PMI_ID", "MV2_COMM_WORLD_RANK"});
  if (!rank) return nullptr;
  const size_t launched = numberInEnvironment({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE",
                                               "MPI_LOCALNRANKS", "MV2_COMM_WORLD_SIZE"})
                              .value_or(*rank + 1);
  team::Processes* processes = reinterpret_cast<decltype(&weftProcesses)>(
      moduleEntry(moduleFile("libweft_mpi.so"), "weftProcesses",
                  "the MPI module cannot be loaded; it is built only where MPI is found, and the "
                  "wheel and the tarball lack it"))();
  // Under another MPI's launcher, each process takes itself for the whole job.
  if (processes->size < launched) {
    throwError(
        "the launcher has started at least {} processes, but weft's MPI sees {}; weft was built "
        "with {}, so use the launcher of that, or build weft with this one's MPI",
        launched, processes->size, processes->library);
  }
  return processes;
}

team::GpuLinks& loadGpuLinks() {
  return *reinterpret_cast<decltype(&weftGpuLinks)>(
      moduleEntry(gpuModuleFile("libweft_nccl.so"), "weftGpuLinks",
                  "the NCCL module cannot be loaded; it is built only where NCCL is found"))();
}

std::span<const DeviceId> ownDevices(std::span<const DeviceId> devices,
                                     const team::Processes* processes) {
  const auto isGpu = [](DeviceId device) { return device.type == DeviceType::gpu; };
  if (devices.empty() || (devices.size() > 1 && !std::ranges::all_of(devices, isGpu)))
    throwError("a team works on the CPU, or on one or more GPUs");
  for (const DeviceId device : devices) {
    if (std::ranges::count(devices, device) > 1) throwError("{} is named twice", device);
  }
  if (!processes || devices.size() == 1) return devices;
  if (devices.size() % processes->localSize != 0) {
    throwError("the {} processes on this machine cannot share out {} GPUs", processes->localSize,
               devices.size());
  }
  const size_t each = devices.size() / processes->localSize;
  return devices.subspan(processes->localRank * each, each);
}

void requireEqualShares(team::Processes& processes, size_t devices) {
  std::vector<double> counts(processes.size);
  counts[processes.rank] = static_cast<double>(devices);
  processes.sum(counts);
  if (std::ranges::min(counts) != std::ranges::max(counts))
    throwError("every process needs equally many GPUs, not from {} to {}", std::ranges::min(counts),
               std::ranges::max(counts));
}

}  // namespace

struct Team::State {
  using Start = void (team::Link::*)(std::span<float>, size_t);

  void start(const char* call, Start exchange, Team& team, const Tensor& tensor, size_t root) {
    if (!tensor || tensor->type() != Type::float32 || tensor->getDeviceId() != device)
      throwError("{}: the tensor must be float32 and on {}", call, device);
    if (root >= team.size()) throwError("{}: the last rank is {}", call, team.size() - 1);
    if (team.size() == 1 || tensor->size() == 0) return;
    if (device.type == DeviceType::gpu && !gpuLink) {
      std::string address = team.rank() == 0 ? loadGpuLinks().newAddress() : "";
      team.broadcast(address);
      gpuLink = loadGpuLinks().connect(address, {device.no, team.rank(), team.size(), neighbours,
                                                 [own = meeting] { own->throwIfCancelled(); }});
      // This worker may by then be in a call of CUDA's that waits for the exchange.
      meeting->whenCancelled([link = std::weak_ptr(gpuLink)] {
        if (const Ptr<team::GpuLink> own = link.lock()) own->abandon();
      });
    }
    travelling.push_back(tensor);
    // Between the threads' launches, none may make another call of CUDA's. That could wait for its
    // own half of the exchange with a lock of the driver's, which the other half needs.
    const auto meet = [&] { meeting->attend(call, thread, nullptr, [](const auto&) {}); };
    meet();
    (link().*exchange)({outputOf(tensor), tensor->size()}, root);
    meet();
  }

  team::Link& link() const {
    if (gpuLink) return *gpuLink;
    return *processes;
  }

  DeviceId device;
  size_t thread = 0;
  Ptr<team::Meeting> meeting = New<team::Meeting>(1);
  team::Processes* processes = nullptr;
  /// The numbers of the devices of this process.
  std::vector<size_t> neighbours;
  std::vector<Tensor> travelling;
  /// Last, so that it has stopped by the time that their memory is freed.
  Ptr<team::GpuLink> gpuLink;
};

void Team::run(const std::vector<DeviceId>& devices,
               const std::function<void(const Ptr<Team>&)>& work) {
  team::Processes* processes = joinProcesses();
  if (processes) processes->hasFailed = true;
  const std::span<const DeviceId> own = ownDevices(devices, processes);
  if (processes && own.size() > 1 && !processes->allowsThreads)
    throwError("several GPUs in one process need MPI to be started with MPI_THREAD_SERIALIZED");
  if (processes) requireEqualShares(*processes, own.size());

  const auto meeting = New<team::Meeting>(own.size());
  std::vector<size_t> numbers(own.size());
  std::ranges::transform(own, numbers.begin(), &DeviceId::no);
  // They outlive the workers: the end of a link waits until the others have given up theirs.
  std::vector<Ptr<Team>> teams(own.size());
  const auto runWorker = [&](size_t thread) {
    try {
      const Ptr<Team>& team = teams[thread] = New<Team>(own[thread]);
      *team->state_ = {own[thread], thread, meeting, processes, numbers};
      work(team);
      std::vector<double> nothing(1);
      team->sum(nothing);  // a process that ended early might take the others with it
      if (team->state_->gpuLink) team->state_->gpuLink->abandon();
    } catch (...) {
      meeting->cancel(std::current_exception());
    }
  };
  {
    std::vector<std::jthread> others;
    for (size_t thread = 1; thread < own.size(); ++thread) others.emplace_back(runWorker, thread);
    runWorker(0);
  }
  meeting->throwIfCancelled();
  if (processes) processes->hasFailed = false;
}

Team::Team(DeviceId device) : state_(std::make_unique<State>()) { state_->device = device; }
Team::~Team() = default;

size_t Team::rank() const {
  return (state_->processes ? state_->processes->rank : 0) * state_->meeting->size() +
         state_->thread;
}

size_t Team::size() const {
  return (state_->processes ? state_->processes->size : 1) * state_->meeting->size();
}

DeviceId Team::device() const { return state_->device; }

// A launcher may or may not have bound the process to its share.
size_t Team::threads() const {
  const size_t neighbours = state_->processes ? state_->processes->localSize : 1;
  return std::clamp<size_t>(std::thread::hardware_concurrency() / neighbours, 1,
                            availableThreads());
}

void Team::sum(std::vector<double>& values) {
  state_->meeting->attend("sum", state_->thread, &values, [&](const std::vector<void*>& all) {
    std::vector<double> sums(values.size());
    for (const void* brought : all) {
      const auto& terms = *static_cast<const std::vector<double>*>(brought);
      if (terms.size() != sums.size()) throwError("sum: the workers' counts of values differ");
      std::ranges::transform(sums, terms, sums.begin(), std::plus());
    }
    if (state_->processes) state_->processes->sum(sums);
    for (void* brought : all) *static_cast<std::vector<double>*>(brought) = sums;
  });
}

void Team::broadcast(std::string& bytes) {
  state_->meeting->attend("broadcast", state_->thread, &bytes, [&](const std::vector<void*>& all) {
    std::string& first = *static_cast<std::string*>(all[0]);
    if (state_->processes) state_->processes->broadcast(first);
    for (void* brought : all) *static_cast<std::string*>(brought) = first;
  });
}

void Team::startSum(const Tensor& tensor, size_t to) {
  state_->start("startSum", &team::Link::startSum, *this, tensor, to);
}

void Team::startBroadcast(const Tensor& tensor, size_t from) {
  state_->start("startBroadcast", &team::Link::startBroadcast, *this, tensor, from);
}

void Team::wait() {
  while (!state_->travelling.empty() && !state_->link().isDone()) {
    state_->meeting->throwIfCancelled();
    std::this_thread::yield();
  }
  state_->travelling.clear();
}

}  // namespace weft
