#pragma once

#include <vector>

#include "weft/graph.h"
#include "weft/team.h"

namespace weft::optim {

/// Each worker of a team owns one stretch of the flat parameters: it gets the sum of their
/// gradients, keeps their optimizer's memory, and hands out their new values.
class Sharding {
 public:
  struct Range {
    size_t first, count;
  };

  Sharding(Ptr<Team> team, size_t elements);

  Range own() const { return shardOf(team_->rank()); }
  Tensor ownPart(const Tensor& whole) const { return whole->subtensor(own().first, own().count); }
  /// For the backward pass, to send each bucket off as soon as it is complete.
  std::vector<GradientWatch> watches(Parameters& parameters);
  /// Sends the rest, and waits.
  void sum(const Tensor& gradients);
  /// Gives all workers each owner's part.
  void share(const Tensor& whole) const;

 private:
  struct Bucket {
    Range range;
    size_t owner;
    bool isComplete = false;
  };

  Range shardOf(size_t rank) const;
  void complete(size_t bucket);
  void sendComplete(const Tensor& gradients);

  Ptr<Team> team_;
  size_t elements_;
  std::vector<Bucket> buckets_;
  /// All must send in one order: that in which rank 0's first pass completed them.
  std::vector<size_t> order_;
  bool isOrderAgreed_ = false;
  size_t sent_ = 0;
};

}  // namespace weft::optim
