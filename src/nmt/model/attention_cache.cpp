#include "model/attention_cache.h"

#include <algorithm>

#include "weft/attention.h"

namespace weft::nmt {
namespace {

void writeRows(Expr& cache, const CachePlaces& places, const Expr& rows) {
  if (!cache || cache->shape()[0] < places.capacity) {
    const Expr room =
        rows->graph()->constant({places.capacity, rows->shape()[1]}, inits::reserved());
    cache = cache ? overwrite(room, 0, 0, cache) : room;
  }
  cache = overwriteRows(cache, places.rows, rows);
}

}  // namespace

// Room costs only addresses, but the system does not promise any amount of those.
CacheRows::CacheRows(size_t capacity) : capacity_(std::min<size_t>(capacity, 1 << 16)) {}

std::vector<IndexType> CacheRows::take(size_t count) {
  std::vector<IndexType> taken;
  taken.reserve(count);
  for (IndexType row = 0; taken.size() < count; ++row) {
    if (row == isHeld_.size()) isHeld_.push_back(0);
    if (isHeld_[row] == 0) taken.push_back(row);
  }
  std::ranges::fill(isHeld_, 0);
  if (isHeld_.size() > capacity_) capacity_ = 2 * isHeld_.size();
  return taken;
}

const KeysAndValues& AttentionCache::write(const CachePlaces& places, const KeysAndValues& own) {
  writeRows(contents_.keys, places, own.keys);
  writeRows(contents_.values, places, own.values);
  return contents_;
}

}  // namespace weft::nmt
