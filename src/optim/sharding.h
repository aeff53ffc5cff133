#pragma once

#include <vector>

#include "flat_parameters.h"
#include "weft/team.h"

namespace weft::optim {

/// Each worker of a team owns one stretch of the flat parameters: it gets the sum of their
/// gradients, keeps their optimizer's memory, and hands out their new values.
class Sharding {
 public:
  Sharding(Ptr<Team> team, const FlatParameters& parameters);

  Range own() const { return shardOf(team_->rank()); }

  /// For the backward pass, to send each bucket off as soon as it is complete.
  std::vector<GradientWatch> watches();
  /// Sends the rest, and waits.
  void sum();
  /// Gives all workers each owner's part: of the parameters, or of a tensor like the flat ones.
  void shareValues() const;
  void share(const Tensor& whole) const;

 private:
  struct Bucket {
    Range range;
    size_t owner;
    bool isComplete = false;
  };

  Range shardOf(size_t rank) const;
  void complete(size_t bucket);
  void sendComplete();
  /// The same on every worker.
  std::vector<FlatParameters::Run> messagesOf(Range range, bool ofGradients) const;

  Ptr<Team> team_;
  const FlatParameters& parameters_;
  std::vector<Bucket> buckets_;
  /// All must send in one order: that in which rank 0's first pass completed them.
  std::vector<size_t> order_;
  bool isOrderAgreed_ = false;
  size_t sent_ = 0;
};

}  // namespace weft::optim
