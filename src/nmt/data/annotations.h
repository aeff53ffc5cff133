// What a corpus may say about a pair besides its text. Errors give the cause alone.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace weft::nmt {

/// Positions of tokens that translate each other.
struct AlignmentPoint {
  uint32_t source, target;
};

/// From `0-0 1-2 …`, for sentences of these lengths with their `</s>`.
std::vector<AlignmentPoint> parseAlignment(std::string_view line, size_t sourceLength,
                                           size_t targetLength);

/// One for each token of a target of that length, from one number or, `byWord`, from one a token.
/// That of `</s>` is then 1 unless it is given.
std::vector<float> parseWeights(std::string_view line, size_t length, bool byWord);

}  // namespace weft::nmt
