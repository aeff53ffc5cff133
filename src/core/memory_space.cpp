#include "core/memory_space.h"

#include <algorithm>
#include <cstring>

#include "core/convert.h"

namespace weft {
namespace {

class HostMemory final : public MemorySpace {
 public:
  HostMemory() : MemorySpace(CPU0) {}

  Pages allocate(size_t bytes) override { return allocatePages(bytes); }

  void fill(void* to, const void* element, size_t size, size_t count) override {
    if (count == 0) return;
    const auto* first = static_cast<const uint8_t*>(element);
    if (std::all_of(first, first + size, [&](uint8_t byte) { return byte == *first; })) {
      std::memset(to, *first, size * count);
      return;
    }
    visitWord(size, [&]<class Word>(Word word) {
      std::memcpy(&word, element, sizeof word);
      std::fill_n(static_cast<Word*>(to), count, word);
    });
  }

  void copy(void* to, const void* from, size_t bytes) override {
    if (bytes > 0) std::memmove(to, from, bytes);
  }
};

class LonePiece final : public MemoryPiece {
 public:
  LonePiece(Pages pages, size_t bytes)
      : MemoryPiece(pages.get(), bytes, nullptr), pages_(std::move(pages)) {}

 private:
  Pages pages_;
};

}  // namespace

// It is never destroyed, since a program's static graph may outlive it.
const Ptr<MemorySpace>& MemorySpace::host() {
  static const auto* const space = new Ptr<MemorySpace>(New<HostMemory>());
  return *space;
}

const Ptr<MemorySpace>& MemorySpace::of(const Backend* backend) {
  if (!backend || backend->getDeviceId().type == DeviceType::cpu) return host();
  const auto* placed = dynamic_cast<const PlacedBackend*>(backend);
  if (!placed) throwError("a tensor on a GPU needs the backend of a graph");
  return placed->space();
}

HostView::HostView(MemorySpace& space, const void* array, size_t bytes, Use use)
    : space_(space), array_(const_cast<void*>(array)), copy_(space.isHost() ? 0 : bytes) {
  if (use == kReads && !copy_.empty()) space.download(copy_.data(), array, bytes);
}

void HostView::commit() {
  if (!copy_.empty()) space_.upload(array_, copy_.data(), copy_.size());
}

void transfer(const Elements& to, const Elements& from, size_t count) {
  const size_t bytes = count * sizeOf(from.type);
  if (to.type == from.type) {
    if (to.space.device == from.space.device) {
      if (&from.space != &to.space) from.space.makeCurrent();
      return to.space.copy(to.data, from.data, bytes);
    }
    if (from.space.isHost()) return to.space.upload(to.data, from.data, bytes);
    if (to.space.isHost()) return from.space.download(to.data, from.data, bytes);
  }
  HostView source(from.space, from.data, bytes);
  HostView target(to.space, to.data, count * sizeOf(to.type), HostView::kOverwrites);
  convertElements(target.data<char>(), to.type, source.data<char>(), from.type, count);
  target.commit();
}

MemoryPiece::PtrType allocateAlone(MemorySpace& space, size_t bytes) {
  return INew<LonePiece>(space.allocate(bytes), bytes);
}

}  // namespace weft
