#pragma once

#include <vector>

#include "tokens/json/setting.h"
#include "weft/nmt/vocabulary.h"

namespace weft::nmt::json_tokens {

/// The ids that a post-processor puts around a single text.
struct Frame {
  std::vector<Word> before, after;
};

/// Every id must be below `size`.
Frame readFrame(const Setting& postProcessor, size_t size);

}  // namespace weft::nmt::json_tokens
