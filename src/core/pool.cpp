#include "core/pool.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <typeinfo>

#include "core/recycled.h"
#include "weft/error.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
constexpr bool kIsSanitized = true;
#else
constexpr bool kIsSanitized = false;
#define ASAN_POISON_MEMORY_REGION(start, bytes) static_cast<void>(0)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes) static_cast<void>(0)
#endif

namespace weft {
namespace {

constexpr size_t kMaxBytes = size_t{1} << 46;
constexpr size_t kSmallestChunk = size_t{1} << 20;

size_t roundUp(size_t bytes) {
  if (bytes > kMaxBytes) {
    throw AllocationException(formatMessage("out of memory: {} bytes were asked for", bytes));
  }
  return (std::max<size_t>(bytes, 1) + Pool::kAlignment - 1) / Pool::kAlignment * Pool::kAlignment;
}

// Eight bins to each power of two.
size_t binOfSize(size_t bytes) {
  const size_t units = bytes / Pool::kAlignment;
  const size_t shift = std::bit_width(units | 8) - 4;
  return shift * 8 + (units >> shift);
}

}  // namespace

class Pool::Block final : public MemoryPiece, public Recycled<Block> {
 public:
  Block(Pool* owner, uint8_t* start, size_t bytes)
      : MemoryPiece(start, bytes, nullptr), pool(owner) {}

  /// Cuts the block after `bytes` and returns the rest.
  Block* split(size_t bytes) {
    auto* rest = new Block(pool, data_ + bytes, size_ - bytes);
    rest->before = this;
    rest->after = std::exchange(after, rest);
    if (rest->after) rest->after->before = rest;
    size_ = bytes;
    return rest;
  }

  void forgetWrites() { writtenAt_ = 0; }

  void absorbNext() {
    const Block* next = after;
    size_ += next->size_;
    after = next->after;
    if (after) after->before = this;
    delete next;
  }

  Pool* pool;
  Block* before = nullptr;  // neighbours in memory
  Block* after = nullptr;
  Block* previousFree = nullptr;  // neighbours in a bin
  Block* nextFree = nullptr;
  bool isFree = false;

 private:
  void dispose() noexcept override { pool->giveBack(this); }
};

Pool::Pool(Ptr<MemorySpace> space, Ptr<Device> lender)
    : space_(std::move(space)),
      lender_(std::move(lender)),
      poison_(std::getenv("WEFT_POISON") != nullptr) {
  if (lender_ && lender_->size() >= 2 * kAlignment) addChunk(lender_->size());
}

Pool::~Pool() { dropChunks(); }

MemoryPiece::PtrType Pool::allocate(size_t bytes) {
  const size_t rounded = roundUp(bytes);
  Block* block = findFree(rounded);
  if (!block) {
    grow(rounded);
    block = findFree(rounded);
  }
  removeFree(block);
  if (block->size() > rounded) insertFree(block->split(rounded));
  block->forgetWrites();
  used_ += rounded;
  peak_ = std::max(peak_, used_);
  retain();
  mark(*block, bytes, true);
  return block;
}

bool Pool::isBlock(const MemoryPiece& piece) { return &typeid(piece) == &typeid(Block); }

bool Pool::owns(const MemoryPiece& piece) const {
  return isBlock(piece) && static_cast<const Block&>(piece).pool == this;
}

void Pool::Mark::apply() const {
  constexpr uint8_t kOfNaN = 0xff;
  ASAN_UNPOISON_MEMORY_REGION(start, bytes);
  // On a GPU that is a launch, which may throw, and giving back must not.
  if (pool->poison_ && (isInUse || pool->space_->isHost()))
    pool->space_->fill(start, &kOfNaN, 1, bytes);
  if (!isInUse && !pool->lender_) ASAN_POISON_MEMORY_REGION(start, bytes);
}

bool Pool::Mark::onlyFills() { return !kIsSanitized; }

void Pool::mark(const Block& block, size_t bytes, bool isInUse) {
  if (!poison_ && !kIsSanitized) return;
  const Mark mark{this, block.data(), bytes, isInUse};
  observer_ ? observer_->mark(mark) : mark.apply();
}

void Pool::giveBack(Block* block) noexcept {
  mark(*block, block->size(), false);
  used_ -= block->size();
  if (block->after && block->after->isFree) {
    removeFree(block->after);
    block->absorbNext();
  }
  if (block->before && block->before->isFree) {
    block = block->before;
    removeFree(block);
    block->absorbNext();
  }
  insertFree(block);
  release();
}

Pool::Block* Pool::findFree(size_t bytes) const {
  const size_t bin = binOfSize(bytes);
  if (bins_[bin] && bins_[bin]->size() >= bytes) return bins_[bin];
  uint64_t largerBins = ~uint64_t{1} << bin % 64;
  for (size_t word = bin / 64; word < filledBins_.size(); ++word, largerBins = ~uint64_t{0}) {
    const uint64_t candidates = filledBins_[word] & largerBins;
    if (candidates != 0) return bins_[word * 64 + std::countr_zero(candidates)];
  }
  for (Block* block : {bins_[bin], bins_[kTails]}) {
    while (block && block->size() < bytes) block = block->nextFree;
    if (block) return block;
  }
  return nullptr;
}

size_t Pool::binOf(const Block& block) { return block.after ? binOfSize(block.size()) : kTails; }

void Pool::insertFree(Block* block) {
  const size_t bin = binOf(*block);
  block->isFree = true;
  block->previousFree = nullptr;
  block->nextFree = std::exchange(bins_[bin], block);
  if (block->nextFree) block->nextFree->previousFree = block;
  if (bin != kTails) filledBins_[bin / 64] |= uint64_t{1} << bin % 64;
}

void Pool::removeFree(Block* block) {
  const size_t bin = binOf(*block);
  block->isFree = false;
  (block->previousFree ? block->previousFree->nextFree : bins_[bin]) = block->nextFree;
  if (block->nextFree) block->nextFree->previousFree = block->previousFree;
  if (!bins_[bin]) filledBins_[bin / 64] &= ~(uint64_t{1} << bin % 64);
}

void Pool::grow(size_t bytes) {
  if (growthForbidden_ || (lender_ && used_ > 0)) {
    throw AllocationException(
        formatMessage("the workspace of {} bytes, {} of them in use, has no room for {} more and "
                      "may not grow",
                      size_, used_, bytes));
  }
  if (lender_) return reserve(bytes + kAlignment);
  try {
    addChunk(roundUp(std::max({bytes, size_ / 2, kSmallestChunk})));
  } catch (const AllocationException&) {
    addChunk(bytes);  // a GPU may still have room for what is needed now
  }
}

void Pool::reserve(size_t bytes) {
  if (bytes <= (lender_ && size_ > 0 ? lender_->size() : size_)) return;
  if (lender_) {
    if (used_ > 0) throw AllocationException("a lent workspace cannot grow while it is in use");
    lender_->reserve(bytes);
    dropChunks();
    addChunk(lender_->size());
  } else {
    const size_t rounded = roundUp(bytes);
    if (used_ == 0) dropChunks();
    addChunk(rounded - size_);
  }
}

void Pool::mergeChunks() {
  if (used_ > 0 || chunks_.size() < 2) return;
  const size_t total = size_;
  dropChunks();
  addChunk(total);
}

void Pool::addChunk(size_t bytes) {
  Pages pages = lender_ ? nullptr : space_->allocate(bytes);
  uint8_t* start = lender_ ? lender_->data() : pages.get();
  const size_t misalignment = -reinterpret_cast<uintptr_t>(start) % kAlignment;
  if (bytes < misalignment + kAlignment) return;
  const size_t usable = (bytes - misalignment) / kAlignment * kAlignment;
  if (!lender_) ASAN_POISON_MEMORY_REGION(start, usable);
  chunks_.push_back({std::move(pages), new Block(this, start + misalignment, usable)});
  insertFree(chunks_.back().first);
  size_ += usable;
}

// With nothing in use, each chunk is one free block.
void Pool::dropChunks() {
  for (const Chunk& chunk : chunks_) {
    ASAN_UNPOISON_MEMORY_REGION(chunk.first->data(), chunk.first->size());
    removeFree(chunk.first);
    delete chunk.first;
  }
  chunks_.clear();
  size_ = 0;
}

}  // namespace weft
