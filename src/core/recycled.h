#pragma once

#include <cstddef>
#include <new>
#include <utility>

namespace weft {

/// Gives the final class `T` a free list per thread, so that a warm graph calls no `malloc`.
///
/// A list takes back only what its own thread has made. Threads may take turns at a graph, and the
/// list of one that frees more than it makes would grow without end.
template <class T>
class Recycled {
#ifndef __SANITIZE_ADDRESS__  // which must see every object come and go
 public:
  static void* operator new(size_t bytes) {
    if (!list.first) {
      void* object = ::operator new(bytes + sizeof(const void*));
      ownerOf(object) = &list;
      return object;
    }
    --list.length;
    return std::exchange(list.first, list.first->next);
  }

  static void operator delete(void* object) {
    if (ownerOf(object) != &list || list.length >= kMaxKept) return ::operator delete(object);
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

  /// It follows the object.
  static const void*& ownerOf(void* object) {
    static_assert(alignof(T) >= alignof(const void*));
    return *reinterpret_cast<const void**>(static_cast<char*>(object) + sizeof(T));
  }

  static void drainAtThreadExit() { static thread_local const Drain drain; }

  [[gnu::tls_model("initial-exec")]] static inline thread_local List list{};
#endif
};

}  // namespace weft
