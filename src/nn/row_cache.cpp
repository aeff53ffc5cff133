#include "weft/nn/row_cache.h"

#include <algorithm>
#include <climits>
#include <numeric>

namespace weft::nn {
namespace {

size_t grownTo(size_t needed, size_t capacity) {
  return needed <= capacity ? capacity : std::min<size_t>(needed + needed / 2, INT_MAX);
}

void requireNoCapture(ExpressionGraph& graph) {
  if (graph.getBackend()->isCapturing())
    throwError(
        "capture: the step extends a cache, but every run would write to the same rows; give "
        "writeRows its slots as an input");
}

}  // namespace

Expr RowCache::write(const CacheSlots& slots, const Expr& rows) {
  if (rows->shape().size() != 2)
    throwError("RowCache: rows must be a matrix, not {}", rows->shape());
  const int before = storage_ ? storage_->shape()[0] : 0;
  if (!storage_ || before < slots.capacity || storage_->useCount() > 1) {
    const Ptr<ExpressionGraph> graph = rows->graph();
    const Expr own = graph->constant({std::max(before, slots.capacity), rows->shape()[1]},
                                     inits::reserved(), rows->value_type());
    if (storage_)
      writeRows(own, graph->constant({before}, inits::range<IndexType>(0, before), Type::uint32),
                storage_);
    storage_ = own;
  }
  return writeRows(storage_, slots.rows, rows);
}

Expr RowCache::append(const Expr& rows) {
  requireNoCapture(*rows->graph());
  std::vector<IndexType> places(rows->shape()[0]);
  std::iota(places.begin(), places.end(), appended_);
  const size_t capacity = grownTo(appended_ + places.size(), storage_ ? storage_->shape()[0] : 0);
  Expr all = write({rows->graph()->indices(places), static_cast<int>(capacity)}, rows);
  appended_ += places.size();
  return all;
}

// Capacity costs only addresses, but the system does not promise any amount of those.
SequenceRows::SequenceRows(size_t capacity) : capacity_(std::min<size_t>(capacity, 1 << 16)) {}

CacheSlots SequenceRows::advance(const Ptr<ExpressionGraph>& graph,
                                 const std::vector<IndexType>& parents,
                                 const std::vector<IndexType>& counts) {
  requireNoCapture(*graph);
  advance(parents, counts);
  return slots(graph);
}

// The lowest free rows are given out, so that little of the capacity is ever touched.
void SequenceRows::advance(std::span<const IndexType> parents, std::span<const IndexType> counts) {
  if (parents.size() > counts.size() || (!parents.empty() && std::ranges::max(parents) >= size()))
    throwError("SequenceRows: each parent must be one of the {} sequences, and have a count",
               size());
  isOwned_.reserve(capacity_);
  isOwned_.assign(used_, 0);
  for (const IndexType parent : parents) {
    for (const IndexType row : (*this)[parent]) isOwned_[row] = 1;
  }
  for (auto* list : {&nextRows_, &nextStarts_, &nextLengths_, &newRows_}) list->clear();
  nextRows_.reserve(capacity_);
  IndexType next = 0;
  for (size_t i = 0; i < counts.size(); ++i) {
    nextStarts_.push_back(nextRows_.size());
    if (i < parents.size())
      nextRows_.insert(nextRows_.end(), (*this)[parents[i]].begin(), (*this)[parents[i]].end());
    for (IndexType n = 0; n < counts[i]; ++n) {
      while (next < used_ && isOwned_[next] != 0) ++next;
      nextRows_.push_back(newRows_.emplace_back(next++));
    }
    nextLengths_.push_back(nextRows_.size() - nextStarts_.back());
  }
  rows_.swap(nextRows_);
  starts_.swap(nextStarts_);
  lengths_.swap(nextLengths_);
  used_ = std::max<size_t>(used_, next);
  capacity_ = grownTo(used_, capacity_);
}

}  // namespace weft::nn
