#include "core/pages.h"

#include <sys/mman.h>

#include <algorithm>

#include "weft/error.h"

namespace weft {

void avoidHugePages(uint8_t* pages, size_t bytes) { madvise(pages, bytes, MADV_NOHUGEPAGE); }

Pages allocatePages(size_t bytes) {
  constexpr size_t kPage = 4096;
  constexpr size_t kHugePage = size_t{2} << 20;
  const size_t alignment = bytes >= kHugePage ? kHugePage : kPage;
  const size_t kept = (std::max<size_t>(bytes, 1) + kPage - 1) / kPage * kPage;
  const size_t mapped = kept + alignment - kPage;
  void* mapping = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) {
    throw AllocationException(formatMessage("out of memory: the system refused {} bytes", bytes));
  }

  // Huge pages need an aligned start, so map too much and return both ends.
  const size_t head = -reinterpret_cast<uintptr_t>(mapping) % alignment;
  uint8_t* pages = static_cast<uint8_t*>(mapping) + head;
  if (head > 0) munmap(mapping, head);
  if (mapped > head + kept) munmap(pages + kept, mapped - head - kept);
  if (alignment == kHugePage) madvise(pages, kept, MADV_HUGEPAGE);
  return {pages, PageDeleter{[](uint8_t* start, size_t size) { munmap(start, size); }, kept}};
}

}  // namespace weft
