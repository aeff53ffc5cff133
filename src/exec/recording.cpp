#include "exec/recording.h"

#include <algorithm>

#include "backend/indexing.h"

namespace weft::exec {

void Recording::begin(int64_t units) {
  units_ = units;
  if (addresses_) return;
  addresses_ = INew<Pool>();
  addresses_->reserve(kMaxTemporaries * kMaxUnitBytes);
  addresses_->forbidGrowth(true);
  firstAddress_ = addresses_->allocate(1)->data();
}

void Recording::own(kernel::Map& map) {
  if (mapsInUse_ == maps_.size()) maps_.emplace_back();
  maps_[mapsInUse_++].take(map);
}

void Recording::add(kernel::Step step) {
  if (auto* map = std::get_if<kernel::Map>(&step)) own(*map);
  if (auto* reduce = std::get_if<kernel::Reduce>(&step)) own(reduce->source);
  if (const auto* gather = std::get_if<kernel::Gather>(&step)) kernel::checkIndices(gather->at);
  if (const auto* loss = std::get_if<kernel::CrossEntropy>(&step)) {
    kernel::checkIndices(loss->labels, loss->rows, loss->columns);
  }
  steps_.push_back(step);
}

MemoryPiece::PtrType Recording::temporary(size_t bytes) {
  MemoryPiece::PtrType block = addresses_->allocate(bytes / units_);
  temporaryBytes_ =
      std::max<size_t>(temporaryBytes_, block->data() + block->size() - firstAddress_);
  return block;
}

kernel::Pipeline Recording::pipeline() const {
  return {units_, steps_, {firstAddress_, temporaryBytes_}};
}

void Recording::clear() {
  steps_.clear();
  kept_.clear();
  mapsInUse_ = temporaryBytes_ = 0;
}

}  // namespace weft::exec
