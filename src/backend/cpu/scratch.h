#pragma once

#include <cstdint>

#include "core/pages.h"

namespace weft::kernel {

/// Working memory that only grows. Kernels keep one per purpose in a `thread_local`.
class Scratch {
 public:
  /// Page-aligned memory for `count` elements. What an earlier call returned may be gone.
  template <class T = float>
  T* take(int64_t count) {
    const size_t bytes = static_cast<size_t>(count) * sizeof(T);
    if (!pages_ || bytes > pages_.get_deleter().bytes) {
      pages_.reset();
      pages_ = allocatePages(2 * bytes);
    }
    return reinterpret_cast<T*>(pages_.get());
  }

 private:
  Pages pages_;
};

}  // namespace weft::kernel
