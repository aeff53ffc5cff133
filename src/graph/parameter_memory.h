#pragma once

#include <optional>
#include <vector>

#include "core/memory_space.h"

namespace weft::detail {

/// What has happened to the values of a graph's parameters.
struct ParameterWrites {
  /// The time of the latest.
  uint64_t last = 0;
  /// The parameters that the program may have written to unseen.
  size_t watched = 0;
};

/// The memory of one parameter's value or gradient. All tensors and views of it are parts of this
/// piece, so they follow when it moves, and their writes come to be known here.
class ParameterMemory final : public MemoryPiece {
 public:
  /// A gradient has no `writes`.
  ParameterMemory(Ptr<MemorySpace> space, size_t bytes, Ptr<ParameterWrites> writes)
      : MemoryPiece(nullptr, bytes, nullptr),
        space_(std::move(space)),
        writes_(std::move(writes)) {}
  ~ParameterMemory() override;

  /// `holder` keeps the new place alive. The contents are the caller's concern.
  void moveTo(uint8_t* start, PtrType holder, bool isMapped);
  const PtrType& holder() const { return holder_; }
  /// Whether it lies in memory that is someone else's, and must not be written to.
  bool isMapped() const { return isMapped_; }
  void note(Access access, const uint8_t* start, size_t bytes) override;

  /// Records that the contents have changed.
  void stamp();

  /// The narrower type that the contents came from, until they are written to.
  std::optional<Type> widenedFrom;

 private:
  size_t fingerprint() const;

  Ptr<MemorySpace> space_;
  Ptr<ParameterWrites> writes_;
  PtrType holder_;
  bool isMapped_ = false;
  uint64_t loans_ = 0;
  /// From the start of a loan until the first check after the end of the last.
  std::optional<size_t> knownFingerprint_;
};

/// Parameters that lie one after the other, as one piece that passes on what is done to it.
class FlatMemory final : public MemoryPiece {
 public:
  FlatMemory(PtrType block, size_t bytes, std::vector<IPtr<ParameterMemory>> parts)
      : MemoryPiece(block->data(), bytes, nullptr),
        block_(std::move(block)),
        parts_(std::move(parts)) {}

  void note(Access access, const uint8_t* start, size_t bytes) override;
  /// For when its parts move away: from then on, using a tensor of it is an Error.
  void retire();

 private:
  PtrType block_;
  std::vector<IPtr<ParameterMemory>> parts_;
};

}  // namespace weft::detail
