#pragma once

#include <string>
#include <string_view>

#include "text/characters.h"
#include "tokens/jinja/limits.h"
#include "weft/nmt/span.h"

namespace weft::nmt::jinja {

enum class Author : char { user, markup };

/// UTF-8 that remembers who wrote each byte.
class MarkedText {
 public:
  MarkedText() = default;
  explicit MarkedText(std::string_view bytes, Author author = Author::markup) {
    append(bytes, author);
  }

  std::string_view bytes() const { return bytes_; }
  size_t size() const { return bytes_.size(); }
  Author authorAt(size_t at) const { return static_cast<Author>(authors_[at]); }
  /// Where the bytes of the author at `at` end.
  size_t endOfRun(size_t at) const;
  /// It is the user if any byte is.
  Author author() const;

  MarkedText& append(std::string_view bytes, Author author = Author::markup);
  MarkedText& append(const MarkedText& other, Span part);
  MarkedText& append(const MarkedText& other) { return append(other, {0, other.size()}); }
  MarkedText part(Span span) const;

  /// `rewrite(character, out)` appends what each character becomes, which keeps its author.
  template <class Rewrite>
  MarkedText rewritten(Rewrite rewrite) const {
    MarkedText result;
    std::string out;
    for (size_t at = 0; at < size();) {
      out.clear();
      for (const size_t end = endOfRun(at); at < end;) rewrite(nextCharacter(bytes_, at), out);
      result.append(out, authorAt(at - 1));
    }
    spendSteps(size() / 4);
    return result;
  }

  /// The filters `safe` and `escape` set this, and `+` then escapes what it joins to the text.
  bool isHtml = false;

 private:
  void checkGrowth(size_t more) const;

  std::string bytes_, authors_;
};

}  // namespace weft::nmt::jinja
