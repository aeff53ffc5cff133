#pragma once

#include <unordered_set>

#include "core/pool.h"

namespace weft {

/// A Pool as programs see it: what they allocate stays until they free it, handle or no handle.
class Workspace final : public Allocator {
 public:
  explicit Workspace(Ptr<MemorySpace> space, Ptr<Device> lender = nullptr)
      : pool_(INew<Pool>(std::move(space), std::move(lender))) {}

  MemoryPiece::PtrType alloc(size_t bytes) override;
  bool free(const MemoryPiece::PtrType& piece) override;
  void reserve(size_t bytes) override { pool_->reserve(bytes); }
  size_t size() const override { return pool_->size(); }
  size_t available() const override { return pool_->size() - pool_->used(); }
  size_t peak() const override { return pool_->peak(); }
  void throwAtReallocation(bool forbidden) override { pool_->forbidGrowth(forbidden); }

  /// Frees all that `alloc` handed out.
  void clear();
  Pool& pool() const { return *pool_; }

 private:
  IPtr<Pool> pool_;
  std::unordered_set<MemoryPiece::PtrType> handedOut_;
};

/// A piece of exactly `bytes` that can be detached without harm to other users of the block.
MemoryPiece::PtrType allocatePiece(Pool& pool, size_t bytes);

}  // namespace weft
