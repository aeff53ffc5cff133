#pragma once

#include <cstddef>
#include <new>
#include <utility>

namespace weft {

/// Gives the final class `T` a free list per thread, so that a warm graph calls no `malloc`.
template <class T>
class Recycled {
#ifndef __SANITIZE_ADDRESS__  // which must see every object come and go
 public:
  static void* operator new(size_t bytes) {
    if (!list.first) return ::operator new(bytes);
    --list.length;
    return std::exchange(list.first, list.first->next);
  }

  static void operator delete(void* object) {
    if (list.length >= kMaxKept) return ::operator delete(object);
    if (!list.first) drainAtThreadExit();
    list.first = new (object) Link{list.first};
    ++list.length;
  }

 private:
  static constexpr size_t kMaxKept = 1 << 21;

  struct Link {
    Link* next;
  };
  struct List {
    Link* first;
    size_t length;
  };
  struct Drain {
    ~Drain() {
      while (list.first) ::operator delete(std::exchange(list.first, list.first->next));
      list.length = kMaxKept;  // objects that die even later go straight to the heap
    }
  };

  static void drainAtThreadExit() { static thread_local const Drain drain; }

  [[gnu::tls_model("initial-exec")]] static inline thread_local List list{};
#endif
};

}  // namespace weft
