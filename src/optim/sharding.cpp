#include "sharding.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "state.h"

namespace weft::optim {
namespace {

/// The `part`-th of `parts`, cut at whole cache lines.
Sharding::Range partOf(Sharding::Range whole, size_t part, size_t parts) {
  constexpr size_t kUnit = 16;
  const auto start = [&](size_t i) { return whole.count / kUnit * i / parts * kUnit; };
  return {whole.first + start(part), start(part + 1) - start(part)};
}

}  // namespace

Sharding::Sharding(Ptr<Team> team, size_t elements) : team_(std::move(team)), elements_(elements) {
  // More would start sooner, but each one interrupts the fusing of kernels.
  constexpr size_t kBuckets = 16;
  const size_t each = (kBuckets + team_->size() - 1) / team_->size();
  for (size_t rank = 0; team_->size() > 1 && rank < team_->size(); ++rank) {
    for (size_t i = 0; i < each; ++i) buckets_.push_back({partOf(shardOf(rank), i, each), rank});
  }
}

Sharding::Range Sharding::shardOf(size_t rank) const {
  return partOf({0, elements_}, rank, team_->size());
}

std::vector<GradientWatch> Sharding::watches(Parameters& parameters) {
  if (std::ranges::any_of(buckets_, &Bucket::isComplete))
    throwError("optimizer: its backward() is for the last part of a batch; update() comes next");
  std::vector<GradientWatch> watches(buckets_.size());
  for (size_t i = 0; i < buckets_.size(); ++i) {
    const auto [first, count] = buckets_[i].range;
    size_t end = 0;
    for (const Expr& parameter : parameters) {
      const size_t start = std::exchange(end, end + paddedSize(parameter->shape(), Type::float32));
      if (start < first + count && end > first) watches[i].parameters.push_back(parameter);
    }
    watches[i].whenComplete = [this, i, &parameters] {
      complete(i);
      if (isOrderAgreed_) sendComplete(parameters.grads());
    };
  }
  return watches;
}

void Sharding::complete(size_t bucket) {
  if (!std::exchange(buckets_[bucket].isComplete, true) && !isOrderAgreed_)
    order_.push_back(bucket);
}

void Sharding::sendComplete(const Tensor& gradients) {
  for (; sent_ < order_.size() && buckets_[order_[sent_]].isComplete; ++sent_) {
    const Bucket& bucket = buckets_[order_[sent_]];
    team_->startSum(gradients->subtensor(bucket.range.first, bucket.range.count), bucket.owner);
  }
}

void Sharding::sum(const Tensor& gradients) {
  if (buckets_.empty()) return;
  for (size_t i = 0; i < buckets_.size(); ++i) complete(i);
  if (!std::exchange(isOrderAgreed_, true)) {
    std::string bytes(reinterpret_cast<const char*>(order_.data()), order_.size() * sizeof(size_t));
    team_->broadcast(bytes);
    std::memcpy(order_.data(), bytes.data(), bytes.size());
  }
  sendComplete(gradients);
  team_->wait();
  sent_ = 0;
  for (Bucket& bucket : buckets_) bucket.isComplete = false;
}

void Sharding::share(const Tensor& whole) const {
  for (size_t rank = 0; team_->size() > 1 && rank < team_->size(); ++rank)
    team_->startBroadcast(whole->subtensor(shardOf(rank).first, shardOf(rank).count), rank);
  team_->wait();
}

}  // namespace weft::optim
