#include "exec/context.h"

#include <chrono>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <numbers>
#include <set>
#include <utility>

#include "backend/gpu.h"
#include "core/hash.h"
#include "exec/scratch_tensor.h"
#include "weft/functional.h"

namespace weft {

size_t Config::seed = std::chrono::system_clock::now().time_since_epoch().count();

namespace exec {

Context::Context(DeviceId device)
    : device_(device),
      pool_(device.type == DeviceType::cpu ? availableThreads() : 1),
      randomState_(hashStep(scramble(Config::seed), device.no)) {
  if (device.type == DeviceType::gpu) {
    kernel::Gpu gpu = kernel::openGpu(device.no);
    space_ = std::move(gpu.memory);
    kernels_ = std::move(gpu.kernels);
    scratchPool_ = INew<Pool>(space_);
    instructionSet_ = "cuda";
  } else {
    const char* chosen = std::getenv("WEFT_ISA");
    setInstructionSet(chosen && *chosen != '\0' ? chosen : availableInstructionSets().back());
  }
  if (std::getenv("WEFT_PROFILE")) profile_ = printedProfile_ = New<Profile>();
}

Context::~Context() {
  if (printedProfile_ && !printedProfile_->totals().empty()) std::cerr << printedProfile_->table();
}

Context& Context::of(const Tensor& tensor) {
  if (!tensor) throwError("a tensor is null: has its node run, and is it trainable?");
  auto* context = dynamic_cast<Context*>(tensor->getBackend().get());
  if (!context) throwError("a tensor has no backend; give it a graph's getBackend()");
  return *context;
}

void Context::record(const kernel::Cost& cost, Time start, Time end) {
  profile_->record(cost.name, start, end, static_cast<double>(cost.flops),
                   static_cast<double>(cost.bytes));
}

// A profile names a fused region after the kinds of its steps.
void Context::record(const kernel::FusedRegion& region, Time start, Time end) {
  std::set<std::string> kinds;
  for (const kernel::Step& step : region.steps)
    kinds.insert(std::visit([](const auto& kernel) { return costOf(kernel).name; }, step));
  std::string name;
  for (const std::string& kind : kinds) name += (name.empty() ? "" : " + ") + kind;
  kernel::Cost total = costOf(region);
  total.name = name.c_str();
  record(total, start, end);
}

void Context::setThreads(size_t threads) {
  if (threads > ThreadPool::kMaxThreads) {
    throwError("setThreads: {} is above the limit of {}", threads, ThreadPool::kMaxThreads);
  }
  pool_.resize(threads == 0 ? availableThreads() : threads);
}

void Context::setReal(Type real) {
  if (real == Type::float64 && !space_->isHost())
    throwError("a graph in {} runs only on the CPU", real);
  if (std::exchange(real_, real) != real)
    setInstructionSet(real == Type::float64 ? "reference" : instructionSet_);
}

void Context::setInstructionSet(const std::string& name) {
  if (!space_->isHost()) {
    if (name == instructionSet_) return;
    throwError("setInstructionSet: a GPU has only '{}', not '{}'", instructionSet_, name);
  }
  kernels_ = kernel::makeKernels(name, real_, pool_);
  ++settingsVersion_;
  instructionSet_ = name;
  fusion_ = name != "reference";
}

void Context::setGemmType(std::string name) {
  arithmetic_ = arithmeticNamed(std::move(name), space_->isHost());
  ++settingsVersion_;
}

std::string Context::packingName() const {
  return formatMessage("{} {} {}", space_->device, instructionSet_, arithmetic_.operandType);
}

MemoryPiece::PtrType Context::allocateScratch(size_t bytes) {
  MemoryPiece::PtrType memory =
      scratchPool_ ? scratchPool_->allocate(bytes) : allocateAlone(*space_, bytes);
  if (capturePlan_) capturePlan_->keep(memory);
  return memory;
}

uint64_t Context::drawKey() { return scramble(randomState_ += kGoldenGamma); }

Tensor Context::drawUnit(const Tensor& like, bool mayOverwrite) {
  if (!like || !isFloat(like->type())) throwError("random numbers need a tensor of a float type");
  Tensor unit = mayOverwrite && like->type() == Type::float32
                    ? like
                    : scratchTensor(like->shape(), Type::float32, shared_from_this());
  const Draw draw{static_cast<int64_t>(unit->size()), outputOf(unit)};
  capturePlan_ ? capturePlan_->add(draw) : launch(kernel::Random{draw.count, drawKey(), draw.out});
  return unit;
}

void Context::uniform(Tensor tensor, float a, float b) {
  using namespace functional;
  const Tensor unit = drawUnit(tensor, true);
  if (unit == tensor && a == 0 && b == 1) return;
  // Rounding must not land on b.
  const Formula value = a + (b - a) * _2;
  Element(_1 = a < b ? min(value, std::nextafter(b, a)) : value, tensor, unit);
}

// Box and Muller's transform.
void Context::normal(Tensor tensor, float mean, float stddev) {
  using namespace functional;
  const Tensor radius = drawUnit(tensor, true);
  const Tensor angle = drawUnit(tensor, false);
  Element(_1 = mean + stddev * sqrt(-2 * log(1 - _2)) * cos(2 * std::numbers::pi * _3), tensor,
          radius, angle);
}

}  // namespace exec
}  // namespace weft
