#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tokens/json/growth.h"
#include "tokens/json/setting.h"

namespace weft::nmt::json_tokens {

/// UTF-8 on its way to the model.
struct Passage {
  std::string text;
  /// It starts where the user's text does, which Metaspace may ask.
  bool isFirst = false;
};

class Normalizer {
 public:
  using Step = std::function<void(Passage&, GrowthLimit)>;

  Normalizer() = default;
  explicit Normalizer(const Setting& setting);

  void apply(Passage& passage, GrowthLimit limit) const;

 private:
  std::vector<Step> steps_;
};

}  // namespace weft::nmt::json_tokens
