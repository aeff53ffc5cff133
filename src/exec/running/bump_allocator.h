#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

namespace weft::exec {

/// Copies of plain structs that stay where they are until `clear()`, which keeps the memory.
class BumpAllocator {
 public:
  template <class T>
  std::span<T> copy(std::span<const T> items) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= kAlignment);
    T* first = reinterpret_cast<T*>(take(items.size_bytes()));
    return {first, std::uninitialized_copy(items.begin(), items.end(), first)};
  }

  template <class T>
  T& copyOne(const T& item) {
    return copy(std::span(&item, 1))[0];
  }

  void clear() {
    nextChunk_ = 0;
    free_ = {};
  }

 private:
  static constexpr size_t kAlignment = 8;
  static constexpr size_t kChunkBytes = 16 << 10;

  std::byte* take(size_t bytes) {
    bytes = (bytes + kAlignment - 1) / kAlignment * kAlignment;
    while (free_.size() < bytes) {
      if (nextChunk_ == chunks_.size()) chunks_.emplace_back(std::max(bytes, kChunkBytes));
      free_ = chunks_[nextChunk_++];
    }
    return std::exchange(free_, free_.subspan(bytes)).data();
  }

  std::vector<std::vector<std::byte>> chunks_;
  size_t nextChunk_ = 0;
  std::span<std::byte> free_;
};

}  // namespace weft::exec
