#include "documents/po/format_directives.h"

#include <algorithm>
#include <cctype>

#include "documents/scanning.h"

namespace weft::nmt {
namespace {

struct FormatFamily {
  /// The flags, without `-format`.
  std::string_view names;
  char opener;
  std::string_view doubled;
  bool allowsNumbers;
};

constexpr FormatFamily kFormatFamilies[] = {
    {"c objc awk boost gcc-internal java-printf javascript perl php ruby tcl", '%', "%", true},
    {"python lua go elisp", '%', "%", false},
    {"python-brace c++ csharp rust", '{', "{}", true},
    {"java", '{', "'", true},
    {"perl-brace", '{', "", true},
    {"sh", '$', "", true}};

FormatDirective leadingBraces(std::string_view text) {
  size_t depth = 0;
  for (size_t at = 0; at < text.size() && depth <= 2; ++at) {
    depth += text[at] == '{' ? 1 : 0;
    if (text[at] == '}' && --depth == 0)
      return {at + 1, std::string_view("}:!.[").find(text[1]) != std::string_view::npos};
  }
  return {};
}

FormatDirective leadingVariable(std::string_view text) {
  if (text.starts_with("${")) return {leadingBraces(text.substr(1)).length + 1};
  size_t end = 1;
  while (std::isalnum(static_cast<unsigned char>(byteAt(text, end))) != 0 ||
         byteAt(text, end) == '_')
    ++end;
  return {end > 1 ? end : 0};
}

}  // namespace

FormatSyntax::FormatSyntax(std::span<const std::string_view> flags) {
  constexpr std::string_view kSuffix = "-format";
  for (std::string_view flag : flags) {
    if (!flag.ends_with(kSuffix)) continue;
    flag.remove_suffix(kSuffix.size());
    for (const FormatFamily& family : kFormatFamilies) {
      if (!isNamedIn(family.names, flag)) continue;
      allowsNumbers_ = allowsNumbers_ && family.allowsNumbers;
      if (openers_.find(family.opener) != std::string::npos) continue;
      openers_ += family.opener;
      doubled_ += family.doubled;
    }
  }
  if (openers_.empty()) {
    openers_ = "%";
    allowsNumbers_ = false;
  }
}

FormatDirective FormatSyntax::leadingPrintf(std::string_view text) const {
  const bool isDeclared = isDoubled('%');
  size_t at = 1;
  const auto skipBrackets = [&](std::string_view pair) {
    const size_t end = byteAt(text, at) == pair[0] ? text.find_first_of(pair, at + 1) : at;
    if (end == at || byteAt(text, end) != pair[1]) return false;
    at = end + 1;
    return true;
  };
  // Ruby has %{name}, Python %(name)s, and C %<PRIu64>.
  if (skipBrackets("{}")) return {at};
  const bool isNamed = skipBrackets("()");
  at = skipAny(text, at, isDeclared ? "0123456789$-+ #'.*" : "0123456789$-.");
  const bool isUnnumbered = !isNamed && text.substr(0, at).find('$') == std::string_view::npos;
  if (skipBrackets("<>")) return {at, isUnnumbered};
  // GCC's q puts the argument in quotes.
  if (const size_t sized = skipAny(text, at, "hlLqjzt");
      std::isalpha(static_cast<unsigned char>(byteAt(text, sized))) != 0)
    at = sized;
  const auto conversion = static_cast<unsigned char>(byteAt(text, at));
  if (isDeclared ? std::isalpha(conversion) != 0 || conversion == '@'
                 : std::string_view("sdiufx").find(conversion) != std::string_view::npos)
    return {at + 1, isUnnumbered && conversion != 'm'};
  // Qt has %1, and GCC has %< and %> for quotes.
  const size_t digits = skipAny(text, 1, kAsciiDigits);
  if (digits > 1) return {digits};
  return {isDeclared && (text.starts_with("%<") || text.starts_with("%>")) ? size_t{2} : 0};
}

FormatDirective FormatSyntax::leadingDirective(std::string_view text) const {
  if (openers_.find(text[0]) == std::string::npos) return {};
  if (text[0] == '%') return leadingPrintf(text);
  return text[0] == '{' ? leadingBraces(text) : leadingVariable(text);
}

std::string FormatSyntax::escaped(std::string_view text) const {
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    // Java's MessageFormat has braces as text only in quotes, which do not nest with apostrophes.
    if (isDoubled('\'') && (text[i] == '{' || text[i] == '}')) {
      result += text[i] == '{' ? '(' : ')';
      continue;
    }
    result.append(isDoubled(text[i]) ? 2 : 1, text[i]);
    // Other formats have no escape, but a word joiner keeps the text from being a directive.
    if (!isDoubled(text[i]) && leadingDirective(text.substr(i)).length > 0) result += "\u2060";
  }
  return result;
}

std::string FormatSyntax::numbered(std::string_view markup, size_t& next) const {
  std::string result;
  for (size_t length = 0; !markup.empty(); markup.remove_prefix(length)) {
    const bool isEscape = isDoubled(markup[0]) && byteAt(markup, 1) == markup[0];
    const FormatDirective directive = isEscape ? FormatDirective{2} : leadingDirective(markup);
    length = std::max<size_t>(directive.length, 1);
    result += markup[0];
    if (directive.isUnnumbered)
      result += markup[0] == '%' ? std::to_string(++next) + "$" : std::to_string(next++);
    result += markup.substr(1, length - 1);
  }
  return result;
}

bool FormatSyntax::canNumber(std::string_view markup) const {
  // A width that is an argument of its own, as in %*d and {:{}}, would need a number too.
  return allowsNumbers_ && markup.find('*') == std::string_view::npos &&
         markup.find("{}}") == std::string_view::npos;
}

}  // namespace weft::nmt
