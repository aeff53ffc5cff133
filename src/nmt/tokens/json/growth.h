#pragma once

#include <cstddef>

#include "weft/error.h"

namespace weft::nmt::json_tokens {

/// Steps that each multiply a text could fill any memory. Real ones stay far below this limit:
/// NFKC makes a character 11 times as long at most.
class GrowthLimit {
 public:
  explicit GrowthLimit(size_t bytes) : most_(kFactor * (bytes + 1)) {}

  void check(size_t bytes) const {
    if (bytes > most_) throwError("it makes a text more than {} times as long", kFactor);
  }

 private:
  static constexpr size_t kFactor = 64;
  size_t most_;
};

}  // namespace weft::nmt::json_tokens
