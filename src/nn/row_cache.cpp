#include "weft/nn/row_cache.h"

#include <algorithm>
#include <climits>
#include <numeric>

namespace weft::nn {
namespace {

size_t grownTo(size_t needed, size_t capacity) {
  return needed <= capacity ? capacity : std::min<size_t>(needed + needed / 2, INT_MAX);
}

}  // namespace

const Expr& RowCache::write(const CacheSlots& slots, const Expr& rows) {
  if (rows->shape().size() != 2)
    throwError("RowCache: rows must be a matrix, not {}", rows->shape());
  if (!storage_ || storage_->shape()[0] < slots.capacity) {
    const Expr larger = rows->graph()->constant({slots.capacity, rows->shape()[1]},
                                                inits::reserved(), rows->value_type());
    storage_ = storage_ ? overwrite(larger, 0, 0, storage_) : larger;
  }
  return storage_ = overwriteRows(storage_, slots.rows, rows);
}

Expr RowCache::append(const Expr& rows) {
  std::vector<IndexType> places(rows->shape()[0]);
  std::iota(places.begin(), places.end(), appended_);
  const size_t capacity = grownTo(appended_ + places.size(), storage_ ? storage_->shape()[0] : 0);
  write({rows->graph()->indices(places), static_cast<int>(capacity)}, rows);
  appended_ += places.size();
  return storage_;
}

// Capacity costs only addresses, but the system does not promise any amount of those.
SequenceRows::SequenceRows(size_t capacity) : capacity_(std::min<size_t>(capacity, 1 << 16)) {}

// The lowest free rows are given out, so that little of the capacity is ever touched.
CacheSlots SequenceRows::advance(const Ptr<ExpressionGraph>& graph,
                                 const std::vector<IndexType>& parents,
                                 const std::vector<IndexType>& counts) {
  if (parents.size() > counts.size() || (!parents.empty() && std::ranges::max(parents) >= size()))
    throwError("SequenceRows: each parent must be one of the {} sequences, and have a count",
               size());
  std::vector<uint8_t> isOwned(used_);
  for (const IndexType parent : parents) {
    for (const IndexType row : (*this)[parent]) isOwned[row] = 1;
  }
  std::vector<IndexType> rows, starts, lengths, fresh;
  rows.reserve(rows_.size() + counts.size());
  IndexType next = 0;
  for (size_t i = 0; i < counts.size(); ++i) {
    starts.push_back(rows.size());
    if (i < parents.size())
      rows.insert(rows.end(), (*this)[parents[i]].begin(), (*this)[parents[i]].end());
    for (IndexType n = 0; n < counts[i]; ++n) {
      while (next < used_ && isOwned[next] != 0) ++next;
      rows.push_back(fresh.emplace_back(next++));
    }
    lengths.push_back(rows.size() - starts.back());
  }
  rows_ = std::move(rows);
  starts_ = std::move(starts);
  lengths_ = std::move(lengths);
  used_ = std::max<size_t>(used_, next);
  capacity_ = grownTo(used_, capacity_);
  return {fresh.empty() ? nullptr : graph->indices(fresh), static_cast<int>(capacity_)};
}

}  // namespace weft::nn
