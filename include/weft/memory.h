#pragma once

#include <cstddef>
#include <cstdint>

#include "weft/handles.h"

namespace weft {

/// A run of bytes. One that weft hands out keeps its memory alive.
class MemoryPiece : public Counted {
 public:
  using PtrType = IPtr<MemoryPiece>;

  /// Wraps memory that the caller keeps alive.
  static PtrType New(uint8_t* data, size_t bytes) { return new MemoryPiece(data, bytes, nullptr); }
  /// Part of `whole`, which it keeps alive, and follows if that moves.
  static PtrType New(uint8_t* data, size_t bytes, PtrType whole) {
    return new MemoryPiece(data, bytes, whole ? whole->owner() : nullptr);
  }

  uint8_t* data() const {
    if (!whole_) return data_;
    return whole_->data_ ? whole_->data_ + offset_ : nullptr;
  }
  template <class T>
  T* data() const {
    return reinterpret_cast<T*>(data());
  }
  size_t size() const { return data() ? size_ : 0; }

  /// The piece that keeps the memory alive: the outermost that this is a part of, or else itself.
  PtrType owner() { return whole_ ? whole_ : PtrType(this); }

  /// Lets go of the memory: afterwards the piece is empty.
  void detach() {
    data_ = nullptr;
    size_ = 0;
    whole_.reset();
  }

  /// What a tensor tells the owner of its memory, so that no result outlives the values behind it.
  enum class Access {
    write,
    /// From the one until the other, the program may write unseen.
    borrow,
    giveBack,
    /// Asks the owner to find out whether it has.
    check,
  };
  virtual void note(Access access, const uint8_t* start, size_t bytes);
  /// The time of the last write through a tensor, on a clock that counts all such writes.
  uint64_t writtenAt() const { return writtenAt_; }

 protected:
  MemoryPiece() = default;
  MemoryPiece(uint8_t* data, size_t bytes, PtrType whole)
      : data_(data),
        size_(bytes),
        whole_(std::move(whole)),
        offset_(whole_ ? data - whole_->data_ : 0) {}

  uint8_t* data_ = nullptr;
  size_t size_ = 0;
  uint64_t writtenAt_ = 0;

 private:
  PtrType whole_;
  ptrdiff_t offset_ = 0;
};

/// Raw workspace memory. Growth never moves what is already allocated.
class Allocator {
 public:
  virtual ~Allocator() = default;

  /// 256-byte-aligned memory that lasts until `free`, or until the graph is cleared.
  virtual MemoryPiece::PtrType alloc(size_t bytes) = 0;
  template <class T>
  MemoryPiece::PtrType alloc(size_t count) {
    return alloc(count > SIZE_MAX / sizeof(T) ? SIZE_MAX : count * sizeof(T));
  }
  /// False if the piece is not a live one from `alloc`.
  virtual bool free(const MemoryPiece::PtrType& piece) = 0;

  /// Grows to at least `bytes`; never shrinks.
  virtual void reserve(size_t bytes) = 0;
  virtual size_t size() const = 0;
  virtual size_t available() const = 0;
  /// The most bytes that were ever in use at once.
  virtual size_t peak() const = 0;
  /// While true, having to grow throws AllocationException.
  virtual void throwAtReallocation(bool forbidden) = 0;
};

}  // namespace weft
