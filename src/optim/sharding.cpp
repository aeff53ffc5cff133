#include "sharding.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace weft::optim {
namespace {

/// The `part`-th of `parts`, cut at whole cache lines.
Range partOf(Range whole, size_t part, size_t parts) {
  constexpr size_t kUnit = 16;
  const auto start = [&](size_t i) { return whole.count / kUnit * i / parts * kUnit; };
  return {whole.first + start(part), start(part + 1) - start(part)};
}

}  // namespace

Sharding::Sharding(Ptr<Team> team, const FlatParameters& parameters)
    : team_(std::move(team)), parameters_(parameters) {
  // More would start sooner, but each one interrupts the fusing of kernels.
  constexpr size_t kBuckets = 16;
  const size_t each = (kBuckets + team_->size() - 1) / team_->size();
  for (size_t rank = 0; team_->size() > 1 && rank < team_->size(); ++rank) {
    for (size_t i = 0; i < each; ++i) buckets_.push_back({partOf(shardOf(rank), i, each), rank});
  }
}

Range Sharding::shardOf(size_t rank) const {
  return partOf({0, parameters_.elements()}, rank, team_->size());
}

std::vector<GradientWatch> Sharding::watches() {
  if (std::ranges::any_of(buckets_, &Bucket::isComplete))
    throwError("optimizer: its backward() is for the last part of a batch; update() comes next");
  std::vector<GradientWatch> watches(buckets_.size());
  for (size_t i = 0; i < buckets_.size(); ++i) {
    for (const Member& member : parameters_.members) {
      if (member.range && member.range->within(buckets_[i].range).count > 0)
        watches[i].parameters.push_back(member.parameter);
    }
    watches[i].whenComplete = [this, i] {
      complete(i);
      if (isOrderAgreed_) sendComplete();
    };
  }
  return watches;
}

void Sharding::complete(size_t bucket) {
  if (!std::exchange(buckets_[bucket].isComplete, true) && !isOrderAgreed_)
    order_.push_back(bucket);
}

// Only with nothing frozen has the optimizer made sure that all workers' parameters lie alike.
std::vector<FlatParameters::Run> Sharding::messagesOf(Range range, bool ofGradients) const {
  const bool merges = parameters_.hasAll();
  return parameters_.runs(range, ofGradients, [=](const Member&, const Member&) { return merges; });
}

void Sharding::sendComplete() {
  for (; sent_ < order_.size() && buckets_[order_[sent_]].isComplete; ++sent_) {
    const Bucket& bucket = buckets_[order_[sent_]];
    for (const auto& run : messagesOf(bucket.range, true))
      team_->startSum(FlatParameters::gradientsOf(run), bucket.owner);
  }
}

void Sharding::sum() {
  if (buckets_.empty()) return;
  for (size_t i = 0; i < buckets_.size(); ++i) complete(i);
  if (!std::exchange(isOrderAgreed_, true)) {
    std::string bytes(reinterpret_cast<const char*>(order_.data()), order_.size() * sizeof(size_t));
    team_->broadcast(bytes);
    std::memcpy(order_.data(), bytes.data(), bytes.size());
  }
  sendComplete();
  team_->wait();
  sent_ = 0;
  for (Bucket& bucket : buckets_) bucket.isComplete = false;
}

void Sharding::shareValues() const {
  for (size_t rank = 0; team_->size() > 1 && rank < team_->size(); ++rank) {
    for (const auto& run : messagesOf(shardOf(rank), false))
      team_->startBroadcast(FlatParameters::valuesOf(run), rank);
  }
  team_->wait();
}

void Sharding::share(const Tensor& whole) const {
  for (size_t rank = 0; team_->size() > 1 && rank < team_->size(); ++rank)
    team_->startBroadcast(whole->subtensor(shardOf(rank).first, shardOf(rank).count), rank);
  team_->wait();
}

}  // namespace weft::optim
