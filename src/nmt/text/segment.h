// The one form in which documents hand their text to a translator, and get it back.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace weft::nmt {

/// A piece of markup at a place in a segment's text.
struct Mark {
  enum class Kind {
    /// A pair, such as `<b>` and `</b>`. It goes around the words that translate those inside it.
    open,
    close,
    /// Takes up no text, as an anchor or a comment. It stays beside the same word.
    point,
    /// The same, but no sentence goes across it, as with `<br>`.
    divider,
    /// Stands in its sentence as a word that is not translated, such as inline code.
    kept,
  };

  bool operator==(const Mark&) const = default;

  size_t end() const { return at + length; }

  Kind kind;
  /// In bytes of the text. Of a format's marks, only a kept one has a length.
  size_t at = 0;
  size_t length = 0;
  /// The format's own number for the markup.
  size_t id = 0;
};

/// Any number of sentences of plain UTF-8 text, with their inline marks. A line break or a tab in
/// the text ends a sentence.
///
/// Its translation has each mark exactly once, with pairs well nested and inside the same pairs as
/// before. Other marks may have moved into or out of a pair, but never across a divider.
struct Segment {
  bool operator==(const Segment& other) const { return text == other.text && marks == other.marks; }

  /// Appends a mark that has no length.
  void add(Mark::Kind kind, size_t id) { marks.push_back({kind, text.size(), 0, id}); }
  /// Appends a kept mark. `content` is what a reader sees of it, if anything.
  void keep(size_t id, std::string_view content = {}) {
    constexpr std::string_view kObject = "\uFFFC";
    if (content.empty()) content = kObject;
    marks.push_back({Mark::Kind::kept, text.size(), content.size(), id});
    text += content;
  }

  /// Goes through it in order. The text of a kept mark is left out, and no text is empty.
  template <class OnText, class OnMark>
  void visit(const OnText& onText, const OnMark& onMark) const {
    const std::string_view all = text;
    size_t done = 0;
    for (const Mark& mark : marks) {
      if (mark.at > done) onText(all.substr(done, mark.at - done));
      onMark(mark);
      done = mark.end();
    }
    if (done < all.size()) onText(all.substr(done));
  }

  std::string text;
  /// In the order in which they are written. Pairs are complete and well nested.
  std::vector<Mark> marks;
  /// Where it starts in its file, from 1, for warnings.
  size_t line = 1;
};

}  // namespace weft::nmt
