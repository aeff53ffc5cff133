// Where arrays lie, and the only ways in which the host may touch those on a GPU.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/pages.h"
#include "weft/backend.h"

namespace weft {

/// Bytes that travel between the host and a GPU.
struct Transfer {
  void* to;
  const void* from;
  size_t bytes;
};
/// So many can travel together.
inline constexpr size_t kMostTransfers = 16;

/// The host's memory, or a GPU's. The work of one object happens in the order of the calls, and so
/// does that of one thread on one GPU. So memory may be reused as soon as its last kernel has been
/// launched. Work that shares neither may overlap.
class MemorySpace {
 public:
  explicit MemorySpace(DeviceId place) : device(place) {}
  virtual ~MemorySpace() = default;

  static const Ptr<MemorySpace>& host();
  /// The host's, if there is no back end.
  static const Ptr<MemorySpace>& of(const Backend* backend);
  static MemorySpace& of(const TensorBase& tensor) { return *of(tensor.getBackend().get()); }

  bool isHost() const { return device.type == DeviceType::cpu; }

  /// Zeroed; an AllocationException if there is too little. Any thread may call this and `fill`.
  virtual Pages allocate(size_t bytes) = 0;
  /// `element` is the host's, and has 1, 2, 4 or 8 bytes.
  virtual void fill(void* to, const void* element, size_t size, size_t count) = 0;
  virtual void copy(void* to, const void* from, size_t bytes) = 0;
  /// Does not wait, yet `from` may change at once.
  virtual void upload(void* to, const void* from, size_t bytes) { copy(to, from, bytes); }
  /// These two wait for all earlier work, and throw what it met.
  virtual void download(void* to, const void* from, size_t bytes) { copy(to, from, bytes); }
  virtual void synchronize() {}
  /// The same with one wait, and for small arrays with one copy.
  virtual void downloadTogether(std::span<const Transfer> transfers) {
    for (const auto& [to, from, bytes] : transfers) download(to, from, bytes);
  }
  /// As the Backend's.
  virtual void gatherUploads(const std::function<void()>& work) { work(); }
  /// Makes it the GPU on which this thread's own kernels run. It counts as work, and so whoever is
  /// about to use another object's arrays calls it on that first.
  virtual void makeCurrent() {}

  /// CPU0 for the host.
  const DeviceId device;
};

/// A Backend that knows where its tensors lie.
class PlacedBackend : public Backend {
 public:
  virtual const Ptr<MemorySpace>& space() const = 0;
};

/// An array as the host sees it: itself if it lies there, and otherwise a copy.
class HostView {
 public:
  enum Use { kReads, kOverwrites };

  HostView(MemorySpace& space, const void* array, size_t bytes, Use use = kReads);

  template <class T = float>
  T* data() {
    return static_cast<T*>(space_.isHost() ? array_ : copy_.data());
  }
  /// Makes what was written the array's value.
  void commit();

 private:
  MemorySpace& space_;
  void* array_;
  std::vector<char> copy_;
};

/// Elements of a type, somewhere.
struct Elements {
  Elements(MemorySpace& place, const void* start, Type of)
      : space(place), data(const_cast<void*>(start)), type(of) {}
  /// The host's.
  Elements(const void* start, Type of) : Elements(*MemorySpace::host(), start, of) {}
  Elements(const TensorBase& tensor)
      : Elements(MemorySpace::of(tensor), tensor.data<const char>(), tensor.type()) {}

  MemorySpace& space;
  void* data;
  Type type;
};

/// The elements, for a kernel that is about to write to them.
template <class T = float>
T* outputOf(const Tensor& tensor) {
  tensor->markWritten();
  return const_cast<T*>(tensor->data<const T>());
}

/// `convertElements` from anywhere to anywhere. The host does the converting.
void transfer(const Elements& to, const Elements& from, size_t count);

/// Zeroed memory outside any pool, which ends with its last handle.
MemoryPiece::PtrType allocateAlone(MemorySpace& space, size_t bytes);

}  // namespace weft
