#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace weft {

struct PageDeleter {
  void (*release)(uint8_t* pages, size_t bytes) = nullptr;
  size_t bytes = 0;
  void operator()(uint8_t* pages) const { release(pages, bytes); }
};

using Pages = std::unique_ptr<uint8_t, PageDeleter>;

/// Zeroed memory from the system, resident only once touched, in huge pages if it is large.
Pages allocatePages(size_t bytes);
/// For such memory of which only a part may ever be touched.
void avoidHugePages(uint8_t* pages, size_t bytes);

}  // namespace weft
