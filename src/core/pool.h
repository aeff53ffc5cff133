#pragma once

#include <array>
#include <vector>

#include "core/memory_space.h"
#include "weft/device.h"
#include "weft/memory.h"

namespace weft {

/// A coalescing allocator over chunks that never move. A block returns when its last handle goes,
/// and keeps the pool alive until then. The bookkeeping lies outside the managed memory.
class Pool final : public Counted {
 public:
  static constexpr size_t kAlignment = 256;

  /// A block is handed out or comes back. With WEFT_POISON its memory then reads as NaN, and under
  /// AddressSanitizer only what is in use may be touched.
  struct Mark {
    void apply() const;
    /// Whether applying one does nothing but fill memory.
    static bool onlyFills();

    const Pool* pool;
    uint8_t* start;
    size_t bytes;
    bool isInUse;
  };

  /// Applies the marks at a later time.
  class Observer {
   public:
    virtual void mark(const Mark& mark) = 0;

   protected:
    ~Observer() = default;
  };

  /// Takes its memory from `lender` if there is one, and otherwise from `space`.
  explicit Pool(Ptr<MemorySpace> space = MemorySpace::host(), Ptr<Device> lender = nullptr);
  ~Pool() override;

  MemoryPiece::PtrType allocate(size_t bytes);
  /// Whether `piece` came from some pool's `allocate`.
  static bool isBlock(const MemoryPiece& piece);
  bool owns(const MemoryPiece& piece) const;
  /// Whether the next `allocate` may give up the memory of the blocks so far.
  bool mayMove() const { return lender_ && used_ == 0; }
  /// Returns the one before; null is none.
  Observer* setObserver(Observer* observer) { return std::exchange(observer_, observer); }
  void reserve(size_t bytes);
  /// If nothing is allocated, replaces several chunks by one of their total size.
  void mergeChunks();
  void forbidGrowth(bool forbidden) { growthForbidden_ = forbidden; }

  size_t size() const { return size_; }
  size_t used() const { return used_; }
  size_t peak() const { return peak_; }
  size_t takePeak() { return std::exchange(peak_, used_); }

 private:
  class Block;
  struct Chunk {
    Pages pages;
    Block* first;
  };
  static constexpr size_t kBins = 384;
  /// The ends of the chunks are used last, since pages that are never touched cost nothing.
  static constexpr size_t kTails = kBins - 1;

  static size_t binOf(const Block& block);
  Block* findFree(size_t bytes) const;
  void grow(size_t bytes);
  void addChunk(size_t bytes);
  void dropChunks();
  void mark(const Block& block, size_t bytes, bool isInUse);
  void giveBack(Block* block) noexcept;
  void insertFree(Block* block);
  void removeFree(Block* block);

  Ptr<MemorySpace> space_;
  Ptr<Device> lender_;
  std::vector<Chunk> chunks_;
  /// Free blocks by size, the one freed last in front: it is the likeliest to be in cache.
  std::array<Block*, kBins> bins_{};
  std::array<uint64_t, kBins / 64> filledBins_{};
  size_t size_ = 0;
  size_t used_ = 0;
  size_t peak_ = 0;
  bool growthForbidden_ = false;
  bool poison_;
  Observer* observer_ = nullptr;
};

}  // namespace weft
