// The cache of a decoder: matrices that are written in place, and the rows that each sequence owns.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "weft/attention.h"

namespace weft::nn {

/// Where new rows go, in all the caches of a decoder, and how many rows those must have.
struct CacheSlots {
  Expr rows;
  int capacity = 0;
};

/// Steps of decoding with one form consist of the same nodes, so one Plan serves them all. Those of
/// an earlier generation never come back.
struct StepForm {
  size_t generation, number;
};

/// A matrix that grows by rows from one `forward()` of an inference graph to the next, such as a
/// decoder's keys. It lasts until the graph's `clear()`.
class RowCache {
 public:
  /// Returns the cache with `rows` in their slots; rows that were never written are unspecified.
  /// It writes in place, and copies the cache only if that has to grow or has another owner.
  Expr write(const CacheSlots& slots, const Expr& rows);
  /// The same with `rows` after the `size()` that have been appended so far.
  Expr append(const Expr& rows);
  size_t size() const { return appended_; }
  const Expr& contents() const { return storage_; }

 private:
  Expr storage_;
  size_t appended_ = 0;
};

/// The rows of the caches that each sequence owns. Sequences with a common ancestor share its rows,
/// so a beam search never reorders a cache. Rows that no sequence owns are used again.
class SequenceRows {
 public:
  /// The tokens that a sequence starts with.
  using Prompt = std::span<const IndexType>;

  /// Up to that many rows, the caches never have to move.
  explicit SequenceRows(size_t capacity = 0);

  /// Sequence `i` now continues sequence `parents[i]`, or is new if there are not so many parents,
  /// and gets `counts[i]` more rows.
  CacheSlots advance(const Ptr<ExpressionGraph>& graph, const std::vector<IndexType>& parents,
                     const std::vector<IndexType>& counts);
  /// The same with no node. The new rows can be had as a list, or as a node.
  void advance(std::span<const IndexType> parents, std::span<const IndexType> counts);
  /// Each of `parents` gets one more row, and after those comes a new sequence for each prompt.
  /// The last few prompts keep their rows, and a prompt that begins like one of those, or like an
  /// earlier one of this call, shares them. Returns how many rows are new to each sequence.
  std::vector<IndexType> advanceToPrompts(std::span<const IndexType> parents,
                                          std::span<const Prompt> prompts);
  /// How many new rows a prompt would get now.
  size_t unread(Prompt prompt) const { return prompt.size() - sharedRowsOf(prompt).size(); }
  const std::vector<IndexType>& newRows() const { return newRows_; }
  CacheSlots slots(const Ptr<ExpressionGraph>& graph) const {
    return {newRows_.empty() ? nullptr : graph->indices(newRows_), capacity()};
  }
  /// Whether that many more rows are sure to fit.
  bool hasCapacityFor(size_t rows) const {
    return std::min(rows_.size() + keptRows_, used_) + rows <= capacity_;
  }
  int capacity() const { return static_cast<int>(capacity_); }

  /// For attention to those rows, with so many queries for each sequence.
  AttentionLayout layout(const Ptr<ExpressionGraph>& graph,
                         const std::vector<IndexType>& queries) const {
    return {graph, queries, lengths_, rows_};
  }

  /// Makes a layout with bounds that one.
  void setLayout(AttentionLayout& layout, std::span<const IndexType> queries) const {
    layout.set(queries, lengths_, rows_);
  }

  size_t size() const { return lengths_.size(); }
  std::span<const IndexType> operator[](size_t i) const {
    return std::span(rows_).subspan(starts_.at(i), lengths_[i]);
  }

 private:
  struct KeptPrompt {
    std::vector<IndexType> tokens, rows;
  };

  /// The three parts of advancing. A sequence starts with the `shared` rows, and gets `count` more.
  void startNext(std::span<const IndexType> parents);
  void addNext(std::span<const IndexType> shared, size_t count);
  void finishNext();
  std::span<const IndexType> sharedRowsOf(Prompt prompt) const;
  void dropOldPrompts();

  std::vector<IndexType> rows_, starts_, lengths_, newRows_;
  /// What `advance` works in.
  std::vector<IndexType> nextRows_, nextStarts_, nextLengths_;
  std::vector<uint8_t> isOwned_;
  IndexType nextFree_ = 0;
  /// The newest comes last.
  std::vector<KeptPrompt> kept_;
  size_t keptRows_ = 0;
  size_t used_ = 0;
  size_t capacity_;
};

}  // namespace weft::nn
