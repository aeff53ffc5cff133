// The pairs of a corpus that are set aside to validate on.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "text/parallel_reader.h"

namespace weft::nmt {

/// A corpus needs this many pairs to spare, or it spares none: fewer would measure only chance.
constexpr size_t kFewestHeldOut = 5;
/// More would tell little more, and they are translated at each validation.
constexpr size_t kMostHeldOut = 500;

/// Pairs are chosen by a hash of their source. So a source that the corpus repeats is never on both
/// sides, and the choice depends on neither the seed nor the order, and little on added pairs.
class HeldOut {
 public:
  /// Is shown each pair of the corpus, and then chooses that share of them.
  void consider(const std::string& source, const std::string& target);
  void choose(double share);

  bool has(const std::string& source) const;
  /// A source and a target for each different source.
  std::vector<ParallelReader::Row> rows() const;
  /// Of the corpus, repeats included.
  uint64_t lines() const;

 private:
  struct Candidate {
    ParallelReader::Row row;
    uint64_t lines = 0;
  };

  /// Those with the lowest hashes.
  std::map<uint64_t, Candidate> candidates_;
  uint64_t pairs_ = 0;
};

}  // namespace weft::nmt
