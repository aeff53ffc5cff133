#pragma once

#include <cstdint>
#include <forward_list>

#include "core/pages.h"

namespace weft::kernel {

/// Working memory that only grows. Kernels keep one per purpose in a `thread_local`.
///
/// It is a bare pointer, to pages that the thread owns, because the library's thread-local data has
/// to stay small: glibc has about 1,600 bytes for all that Python loads with initial-exec
/// variables.
class Scratch {
 public:
  /// Page-aligned memory for `count` elements. What an earlier call returned may be gone.
  template <class T = float>
  T* take(int64_t count) {
    const size_t bytes = static_cast<size_t>(count) * sizeof(T);
    if (!pages_) pages_ = &pagesOfThread().emplace_front();
    if (!*pages_ || bytes > pages_->get_deleter().bytes) {
      pages_->reset();
      *pages_ = allocatePages(2 * bytes);
    }
    return reinterpret_cast<T*>(pages_->get());
  }

 private:
  static std::forward_list<Pages>& pagesOfThread() {
    static thread_local std::forward_list<Pages> all;
    return all;
  }

  Pages* pages_ = nullptr;
};

}  // namespace weft::kernel
