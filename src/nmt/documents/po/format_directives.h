// The places of arguments in format strings, such as `%d` and `{name}`.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace weft::nmt {

struct FormatDirective {
  /// 0 if there is none.
  size_t length = 0;
  /// Whether it takes the next argument, as `%s` and `{}` do.
  bool isUnnumbered = false;
};

class FormatSyntax {
 public:
  /// By the flags of a PO entry. Without one, only evident directives of printf count.
  explicit FormatSyntax(std::span<const std::string_view> flags);

  /// The one that the text starts with.
  FormatDirective leadingDirective(std::string_view text) const;
  /// Whether the character is written twice to be text.
  bool isDoubled(char c) const { return doubled_.find(c) != std::string::npos; }
  std::string escaped(std::string_view text) const;

  /// The markup with a number in each unnumbered directive. `next` counts those from 0.
  std::string numbered(std::string_view markup, size_t& next) const;
  bool canNumber(std::string_view markup) const;

 private:
  FormatDirective leadingPrintf(std::string_view text) const;

  /// What starts a directive.
  std::string openers_;
  std::string doubled_;
  bool allowsNumbers_ = true;
};

}  // namespace weft::nmt
