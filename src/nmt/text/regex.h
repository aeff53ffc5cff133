#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "weft/nmt/span.h"

struct re_pattern_buffer;

namespace weft::nmt {

/// A regular expression for UTF-8 text.
class Regex {
 public:
  static constexpr size_t kMostBytes = 8192;

  /// Tokenizers use Oniguruma's own, in which `a{1,2}+` is not possessive.
  enum class Syntax { perl, oniguruma };

  /// The message of its Error goes after the pattern's name.
  explicit Regex(std::string pattern, Syntax syntax = Syntax::perl);

  /// Throws if the work outgrows a multiple of the text's length.
  std::vector<Span> findAll(std::string_view text) const;
  /// Of the match that starts there, or 0. The work has no limit, so it is for weft's own patterns.
  size_t lengthAt(std::string_view text, size_t at) const;

 private:
  std::string pattern_;
  std::shared_ptr<re_pattern_buffer> compiled_;
};

}  // namespace weft::nmt
