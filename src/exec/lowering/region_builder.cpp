#include "exec/lowering/region_builder.h"

#include <algorithm>

#include "backend/indexing.h"

namespace weft::exec {

void RegionBuilder::begin(int64_t units, bool checksIndices) {
  checksIndices_ = checksIndices;
  units_ = units;
  if (addresses_) return;
  addresses_ = INew<Pool>();
  addresses_->reserve(kMaxTemporaries * kMaxUnitBytes);
  addresses_->forbidGrowth(true);
  firstAddress_ = addresses_->allocate(1)->data();
}

void RegionBuilder::add(kernel::Step step, Plan& plan) {
  if (auto* map = std::get_if<kernel::Map>(&step)) plan.own(*map);
  if (auto* reduce = std::get_if<kernel::Reduce>(&step)) plan.own(reduce->source);
  steps_.push_back(step);
  if (!checksIndices_) return;
  if (const auto* gather = std::get_if<kernel::Gather>(&step))
    plan.add(IndexCheck{gather->at.indices, kernel::indexCount(gather->at), gather->at.extent});
  if (const auto* loss = std::get_if<kernel::CrossEntropy>(&step))
    plan.add(IndexCheck{loss->labels, loss->rows, loss->columns});
}

MemoryPiece::PtrType RegionBuilder::temporary(size_t bytes) {
  MemoryPiece::PtrType block = addresses_->allocate(bytes / units_);
  temporaryBytes_ =
      std::max<size_t>(temporaryBytes_, block->data() + block->size() - firstAddress_);
  return block;
}

MemoryPiece::PtrType RegionBuilder::reuse(size_t bytes) {
  const auto found = std::ranges::find_if(retired_, [&](const Retired& each) {
    return each.bytes == bytes && each.block->useCount() == 1;
  });
  if (found == retired_.end()) return nullptr;
  MemoryPiece::PtrType block = std::move(found->block);
  retired_.erase(found);
  return block;
}

kernel::FusedRegion RegionBuilder::region() const {
  return {units_, steps_, {firstAddress_, temporaryBytes_}};
}

void RegionBuilder::clear() {
  steps_.clear();
  kept_.clear();
  retired_.clear();
  temporaryBytes_ = 0;
}

}  // namespace weft::exec
