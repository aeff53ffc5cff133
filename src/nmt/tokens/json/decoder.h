#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tokens/json/growth.h"
#include "tokens/json/setting.h"

namespace weft::nmt::json_tokens {

/// Turns tokens back into text. Each step takes UTF-8 and gives UTF-8.
class Decoder {
 public:
  using Step = std::function<void(std::vector<std::string>&, GrowthLimit)>;

  Decoder() = default;
  explicit Decoder(const Setting& setting);

  std::string apply(std::vector<std::string> tokens) const;

 private:
  std::vector<Step> steps_;
};

}  // namespace weft::nmt::json_tokens
