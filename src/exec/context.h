#pragma once

#include "backend/cost.h"
#include "core/pool.h"
#include "core/thread_pool.h"
#include "exec/arithmetic.h"
#include "exec/running/plan.h"
#include "weft/backend.h"
#include "weft/profile.h"

namespace weft::exec {

/// The Backend that programs see: kernels, threads, the random stream and their settings.
class Context final : public PlacedBackend,
                      public RandomGenerator,
                      public std::enable_shared_from_this<Context> {
 public:
  explicit Context(DeviceId device);
  ~Context() override;

  /// The context behind a tensor's backend; an Error if it has none.
  static Context& of(const Tensor& tensor);

  template <class Kernel>
  void launch(const Kernel& kernel) {
    if (capturePlan_) return capturePlan_->add(kernel);
    if (!profile_) return run(kernel);
    synchronize();
    const auto start = Profile::Clock::now();
    run(kernel);
    synchronize();
    record(kernel, start, Profile::Clock::now());
  }

  bool isProfiled() const { return profile_ != nullptr; }
  /// Until a call with null, kernels and draws go into `plan` and do not run.
  void recordInto(Plan* plan) { capturePlan_ = plan; }
  /// While true, touching the contents of one of its tensors is an Error.
  void setCapturing(bool capturing) { isCapturing_ = capturing; }

  kernel::Kernels& kernels() const { return *kernels_; }
  /// Null on a CPU.
  kernel::GpuKernels* gpuKernels() const { return kernels_->onGpu(); }
  /// The 16-bit type in which a GPU's products read their operands, or else float32.
  Type tensorCoreType() const { return gpuKernels() ? arithmetic_.narrowType() : Type::float32; }
  ThreadPool& threads() { return pool_; }
  /// What the kernels compute in. Only the reference back end has float64.
  Type real() const { return real_; }
  void setReal(Type real);
  const Arithmetic& arithmetic() const { return arithmetic_; }
  /// Changes with every setting that makes packed weights stale.
  uint64_t settingsVersion() const { return settingsVersion_; }
  /// The same for contexts that pack weights alike.
  std::string packingName() const;
  /// Short-lived memory outside any workspace.
  MemoryPiece::PtrType allocateScratch(size_t bytes);
  /// The next key of the random stream.
  uint64_t drawKey();

  DeviceId getDeviceId() const override { return device_; }
  const Ptr<MemorySpace>& space() const override { return space_; }
  void setDevice() override { space_->makeCurrent(); }
  void synchronize() override { space_->synchronize(); }
  void gatherUploads(const std::function<void()>& work) override { space_->gatherUploads(work); }
  size_t takeScratchPeak() override { return gpuKernels() ? gpuKernels()->takeScratchPeak() : 0; }
  Ptr<RandomGenerator> getRandomGenerator() override { return shared_from_this(); }
  void setThreads(size_t threads) override;
  size_t getThreads() const override { return pool_.threads(); }
  void setInstructionSet(const std::string& name) override;
  std::string getInstructionSet() const override { return instructionSet_; }
  void setFusion(bool enabled) override { fusion_ = enabled; }
  bool getFusion() const override { return fusion_; }
  void setProfile(Ptr<Profile> profile) override { profile_ = std::move(profile); }
  void setGemmType(std::string name) override;
  GemmType getGemmType() const override { return arithmetic_.gemmType; }

  void uniform(Tensor tensor, float a, float b) override;
  void normal(Tensor tensor, float mean, float stddev) override;
  uint64_t getState() const override { return randomState_; }
  void setState(uint64_t state) override { randomState_ = state; }

 private:
  using Time = Profile::Clock::time_point;

  template <class Kernel>
  void run(const Kernel& kernel) {
    kernels_->run(kernel);
  }
  template <class Kernel>
  void run(const kernel::Siblings<Kernel>& siblings) {
    gpuKernels()->run(siblings);
  }
  void run(const kernel::FusedRegion& region) { kernels_->regionRunner()->run(region); }

  template <class Kernel>
  void record(const Kernel& kernel, Time start, Time end) {
    record(kernel::costOf(kernel), start, end);
  }
  void record(const kernel::FusedRegion& region, Time start, Time end);
  void record(const kernel::Cost& cost, Time start, Time end);
  Tensor drawUnit(const Tensor& like, bool mayOverwrite);

  DeviceId device_;
  ThreadPool pool_;
  Ptr<MemorySpace> space_ = MemorySpace::host();
  /// A GPU has one, because giving memory back to it means waiting for it.
  IPtr<Pool> scratchPool_;
  std::unique_ptr<kernel::Kernels> kernels_;
  uint64_t settingsVersion_ = 0;
  std::string instructionSet_;
  Type real_ = Type::float32;
  bool fusion_ = true;
  Arithmetic arithmetic_;
  uint64_t randomState_;
  Plan* capturePlan_ = nullptr;
  Ptr<Profile> profile_;
  /// WEFT_PROFILE's, which is printed when the context ends.
  Ptr<Profile> printedProfile_;
};

}  // namespace weft::exec
