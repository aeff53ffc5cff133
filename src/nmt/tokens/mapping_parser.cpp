#include "tokens/mapping_parser.h"

#include <fmt/format.h>

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "tokens/token_file.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

class MappingParser {
 public:
  MappingParser(std::string_view text, std::string file) : text_(text), file_(std::move(file)) {}

  std::vector<std::string> parse() {
    skipBlanks();
    if (take("---\n") || take("--- ")) skipBlanks();
    if (take("{")) {
      flowEntries();
    } else {
      while (!rest().empty() && !take("...\n")) entry();
    }
    skipBlanks();
    if (!rest().empty()) fail("text after the end of the mapping");
    return std::move(tokens_);
  }

 private:
  std::string_view rest() const { return text_.substr(at_); }

  [[noreturn]] void fail(std::string_view why) const {
    const auto lines = std::ranges::count(text_.substr(0, at_), '\n');
    throwError("{}:{}: {}", file_, lines + 1, why);
  }

  bool take(std::string_view expected) {
    if (!rest().starts_with(expected)) return false;
    at_ += expected.size();
    return true;
  }

  void skipAll(std::string_view characters) {
    at_ = std::min(text_.find_first_not_of(characters, at_), text_.size());
  }

  // Comments too.
  void skipBlanks() {
    for (skipAll(" \t\n"); take("#"); skipAll(" \t\n")) {
      at_ = std::min(text_.find('\n', at_), text_.size());
    }
  }

  void flowEntries() {
    skipBlanks();
    while (!take("}")) {
      entry();
      if (!take(",") && !rest().starts_with('}')) fail("expected ',' or '}'");
      skipBlanks();
    }
  }

  void entry() {
    const bool explicitKey = take("? ");
    std::string token = take("\"") ? quoted('"') : take("'") ? quoted('\'') : plain(explicitKey);
    skipAll(explicitKey ? " \t\n" : " \t");
    if (!take(":")) fail("expected 'token: id'");
    skipAll(" \t");
    const size_t id = number(10, std::min(rest().find_first_of(" \t\n,}"), rest().size()));
    // Ids may have gaps, but a short file must not ask for a huge table.
    const size_t limit = std::clamp<size_t>(text_.size(), 1 << 18, kMaxTokens);
    if (id >= limit) fail(fmt::format("ids must be below {}", limit));
    tokens_.resize(std::max(tokens_.size(), id + 1));
    if (!tokens_[id].empty() && tokens_[id] != token) {
      fail(fmt::format("'{}' and '{}' both have id {}", tokens_[id], token, id));
    }
    tokens_[id] = std::move(token);
    skipBlanks();
  }

  size_t number(int base, size_t digits) {
    const std::string_view text = rest().substr(0, digits);
    const char* first = text.data();
    size_t value = 0;
    const auto [end, failure] = std::from_chars(first, first + text.size(), value, base);
    if (failure != std::errc() || end != first + text.size()) {
      fail(fmt::format("expected a whole number, not '{}'", text.substr(0, 40)));
    }
    at_ += text.size();
    return value;
  }

  // Up to the colon that a blank follows, or for an explicit key to the end of the line.
  std::string plain(bool explicitKey) {
    const size_t start = at_;
    const auto ends = [&](std::string_view s) {
      return s.empty() || s[0] == '\n' ||
             (!explicitKey && (s.starts_with(": ") || s.starts_with(":\t")));
    };
    while (!ends(rest())) ++at_;
    const std::string_view token = text_.substr(start, at_ - start);
    return std::string(token.substr(0, token.find_last_not_of(" \t") + 1));
  }

  std::string quoted(char quote) {
    std::string token;
    while (true) {
      if (rest().empty() || rest()[0] == '\n') fail("a quote is not closed");
      const char c = text_[at_++];
      if (c == quote && (quote == '"' || !take("'"))) return token;
      if (c != '\\' || quote == '\'') {
        token += c;
      } else if (take("\n")) {
        skipAll(" \t");
      } else {
        std::array<utf8proc_uint8_t, 4> bytes{};
        token.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(escaped(), bytes.data()));
      }
    }
  }

  // The character that the text after a backslash stands for.
  utf8proc_int32_t escaped() {
    constexpr std::string_view kLetters = "0abtnvfre \"/\\N_LP";
    constexpr utf8proc_int32_t kCharacters[] = {0,   7,   8,   9,    10,   11,   12,     13,    27,
                                                ' ', '"', '/', '\\', 0x85, 0xA0, 0x2028, 0x2029};
    size_t code = 0;
    if (take("x")) {
      code = number(16, 2);
    } else if (take("U")) {
      code = number(16, 8);
    } else if (take("u")) {
      code = number(16, 4);
      if (code >> 10 == 0xD800 >> 10 && take("\\u")) {  // JSON's surrogate pair
        const size_t low = number(16, 4);
        if (low >> 10 == 0xDC00 >> 10) code = 0x10000 + ((code & 0x3FF) << 10) + (low & 0x3FF);
      }
    } else {
      const size_t letter = rest().empty() ? std::string_view::npos : kLetters.find(text_[at_++]);
      if (letter == std::string_view::npos) fail("an unknown escape follows a backslash");
      return kCharacters[letter];
    }
    const auto character = static_cast<utf8proc_int32_t>(code);
    if (!utf8proc_codepoint_valid(character)) fail("an escape names no character");
    return character;
  }

  std::string_view text_;
  std::string file_;
  size_t at_ = 0;
  std::vector<std::string> tokens_;
};

}  // namespace

std::vector<std::string> parseTokenMapping(std::string_view text, const std::string& file) {
  return MappingParser(text, file).parse();
}

}  // namespace weft::nmt
