#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/regex.h"
#include "tokens/json/growth.h"
#include "tokens/json/setting.h"

namespace weft::nmt::json_tokens {

/// What Replace and Split look for: a string or a regular expression.
class Pattern {
 public:
  explicit Pattern(const Setting& setting);

  /// The text must be UTF-8. Throws if the work outgrows a multiple of its length.
  std::vector<Span> findAll(std::string_view text) const;

 private:
  std::string text_;
  std::optional<Regex> regex_;
};

/// Puts `by` in the place of each span.
void replaceSpans(std::string& text, const std::vector<Span>& spans, std::string_view by,
                  GrowthLimit limit);

}  // namespace weft::nmt::json_tokens
