#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tokens/json/growth.h"
#include "tokens/json/setting.h"

struct re_pattern_buffer;

namespace weft::nmt::json_tokens {

/// The bytes of a text from `start` up to, but not including, `end`.
struct Span {
  size_t start, end;

  std::string_view of(std::string_view text) const { return text.substr(start, end - start); }
};

/// What Replace and Split look for: a string or a regular expression.
class Pattern {
 public:
  explicit Pattern(const Setting& setting);

  /// The text must be UTF-8. Throws if the work outgrows a multiple of its length.
  std::vector<Span> findAll(std::string_view text) const;

 private:
  std::vector<Span> search(std::string_view text) const;

  std::string text_;
  std::shared_ptr<re_pattern_buffer> regex_;
};

/// Puts `by` in the place of each span.
void replaceSpans(std::string& text, const std::vector<Span>& spans, std::string_view by,
                  GrowthLimit limit);

}  // namespace weft::nmt::json_tokens
