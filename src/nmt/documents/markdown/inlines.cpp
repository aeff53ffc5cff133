#include "documents/markdown/inlines.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "documents/html/references.h"
#include "documents/html/tags.h"
#include "documents/scanning.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

/// The end of `(destination "title")`, which starts at `at`.
size_t linkTargetEnd(std::string_view text, size_t at) {
  const size_t destination = skipAny(text, at + 1, " \t\r\n");
  char closer = 0;
  for (size_t depth = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\') {
      ++at;
    } else if (closer != 0) {
      if (c == closer) closer = 0;
    } else if (at == destination) {
      if (c == ')') return at + 1;
      closer = c == '<' ? '>' : '\0';
      depth += c == '(' ? 1 : 0;
    } else if ((c == '"' || c == '\'') && skipAny(text, at - 1, " \t\n>") == at) {
      closer = c;
    } else if (c == '(') {
      ++depth;
    } else if (c == ')' && --depth == 0) {
      return at + 1;
    }
  }
  return std::string_view::npos;
}

/// Finds the delimiters of spans by walking from one text, whose place md4c tells, to the next.
class MarkdownWalk {
 public:
  MarkdownWalk(std::span<const MarkdownEvent> events, const MarkdownMask& mask,
               std::string_view source)
      : events_(events), mask_(mask), text_(mask.text), source_(source) {
    findStart();
    for (; next_ < events_.size(); ++next_) {
      const MarkdownEvent& event = events_[next_];
      if (event.kind == MarkdownEvent::Kind::enter) enter(event.span);
      if (event.kind == MarkdownEvent::Kind::leave) leave(event.span);
      if (event.kind == MarkdownEvent::Kind::text) readText(event);
    }
  }

  std::vector<Inline> pieces;

 private:
  size_t placeOf(std::string_view part) const { return part.data() - text_.data(); }

  /// The place of the next text. No delimiter reaches beyond it.
  size_t limit() {
    anchor_ = std::max(anchor_, next_);
    while (anchor_ < events_.size() && events_[anchor_].text.empty()) ++anchor_;
    return anchor_ < events_.size() ? placeOf(events_[anchor_].text) : text_.size();
  }

  /// Goes back from the first text over the spans that start with it.
  void findStart() {
    at_ = limit();
    next_ = anchor_;
    if (next_ == events_.size()) return;
    if (events_[next_].type == MD_TEXT_CODE) {
      while (next_ > 0 && events_[next_ - 1].kind == MarkdownEvent::Kind::text) --next_;
      at_ = text_.rfind('`', at_ - 1) + 1;
    } else if (byteAt(text_, at_ - 1) == '\\') {
      --at_;
    }
    for (; next_ > 0 && events_[next_ - 1].kind == MarkdownEvent::Kind::enter; --next_) {
      const MD_SPANTYPE span = events_[next_ - 1].span;
      size_t length = span == MD_SPAN_STRONG || span == MD_SPAN_IMG ? 2 : 1;
      if (span == MD_SPAN_CODE || span == MD_SPAN_DEL)
        length = at_ - (text_.find_last_not_of(span == MD_SPAN_CODE ? '`' : '~', at_ - 1) + 1);
      at_ -= std::min(length, at_);
    }
  }

  std::string_view take(size_t end) {
    const size_t start = std::exchange(at_, std::clamp(end, at_, text_.size()));
    return source_.substr(start, at_ - start);
  }

  Inline& add(Inline::Kind kind, size_t end) {
    return pieces.emplace_back(Inline{kind, take(end)});
  }

  size_t delimiterEnd(MD_SPANTYPE span) {
    if (span == MD_SPAN_DEL) return std::min(skipAny(text_, at_, "~"), limit());
    return at_ + (span == MD_SPAN_STRONG || span == MD_SPAN_IMG ? 2 : 1);
  }

  /// Adds code or an autolink, up to `end`, as one kept piece. `delimiter` is the length of each
  /// end.
  void keepSpan(size_t end, size_t delimiter) {
    while (next_ + 1 < events_.size() && events_[next_].kind != MarkdownEvent::Kind::leave) ++next_;
    Inline& piece = add(Inline::Kind::kept, end);
    if (piece.source.size() > 2 * delimiter)
      piece.text = trimmed(piece.source.substr(delimiter, piece.source.size() - 2 * delimiter));
  }

  void enter(MD_SPANTYPE span) {
    if (span == MD_SPAN_CODE) {
      const size_t ticks = skipAny(text_, at_, "`") - at_;
      size_t end = at_ + ticks;
      for (size_t start = end; end < text_.size() && end - start != ticks;)
        end = skipAny(text_, start = std::min(text_.find('`', end), text_.size()), "`");
      return keepSpan(end, ticks);
    }
    if (span == MD_SPAN_A && byteAt(text_, at_) == '<')
      return keepSpan(text_.find('>', at_) + 1, 1);
    openers_.push_back(pieces.size());
    add(Inline::Kind::open, delimiterEnd(span));
  }

  void leave(MD_SPANTYPE span) {
    const bool isOpen = !openers_.empty();
    const size_t opener = isOpen ? openers_.back() : 0;
    if (isOpen) openers_.pop_back();
    if (span != MD_SPAN_A && span != MD_SPAN_IMG) {
      add(Inline::Kind::close, delimiterEnd(span));
      return;
    }
    const std::string_view label =
        isOpen ? gapBetween(pieces[opener].source, source_.substr(at_)) : "";
    const std::string_view reach = text_.substr(0, limit());
    size_t end = std::string_view::npos;
    if (byteAt(reach, at_ + 1) == '(') end = linkTargetEnd(reach, at_ + 1);
    if (byteAt(reach, at_ + 1) == '[') {
      for (end = at_ + 2; end < reach.size() && reach[end] != ']';)
        end += reach[end] == '\\' ? 2 : 1;
      ++end;
    }
    Inline& piece = add(Inline::Kind::close, end <= reach.size() ? end : at_ + 1);
    if (piece.source == "]" || piece.source == "][]") piece.text = "][" + std::string(label) + "]";
    if (span == MD_SPAN_IMG && isOpen) keepImage(opener);
  }

  /// Makes one piece of those from `opener` on, as a description is no part of the sentence.
  void keepImage(size_t opener) {
    Inline& image = pieces[opener];
    image = {Inline::Kind::kept, spanning(image.source, pieces.back().source)};
    std::move(pieces.begin() + opener + 1, pieces.end(), std::back_inserter(image.description));
    pieces.resize(opener + 1);
  }

  void readText(const MarkdownEvent& event) {
    if (event.type == MD_TEXT_BR || event.type == MD_TEXT_SOFTBR) {
      const std::string_view reach = text_.substr(0, limit());
      const size_t end = skipAny(reach, reach.find_first_of("\r\n", at_), "\r\n \t>");
      add(event.type == MD_TEXT_BR ? Inline::Kind::divider : Inline::Kind::softBreak, end);
      return;
    }
    if (event.text.empty()) return;
    const size_t start = placeOf(event.text);
    const size_t end = start + event.text.size();
    if (event.type == MD_TEXT_HTML) return readTag(end);
    if (event.type == MD_TEXT_ENTITY && !mask_.isVerbatim[start])
      return addInlineText(pieces, take(end), entityText(event.text));
    for (size_t at = start; at < end;) {
      const size_t first = at;
      while (at < end && mask_.isVerbatim[at] == mask_.isVerbatim[first]) ++at;
      const std::string_view part = source_.substr(first, at - first);
      if (mask_.isVerbatim[first]) {
        keepVerbatim(at, part);
      } else {
        addInlineText(pieces, take(at), replaced(std::string(part), "\t", " "));
      }
    }
  }

  void keepVerbatim(size_t end, std::string_view text) {
    if (at_ != verbatimEnd_) add(Inline::Kind::kept, at_);
    pieces.back().source = spanning(pieces.back().source, take(end));
    pieces.back().text += text;
    verbatimEnd_ = end;
    // A footnote marker is no word of its sentence.
    if (text.starts_with("[^") && pieces.back().text == text)
      pieces.back() = {Inline::Kind::point, pieces.back().source};
  }

  /// A tag that spans lines comes line by line, with line breaks between.
  void readTag(size_t end) {
    while (next_ + 2 < events_.size() && events_[next_ + 1].type == MD_TEXT_HTML &&
           events_[next_ + 1].text.empty()) {
      const std::string_view line = events_[next_ += 2].text;
      if (!line.empty()) end = placeOf(line) + line.size();
    }
    if (end > at_) pieces.push_back(inlineTag(take(end)));
  }

  std::span<const MarkdownEvent> events_;
  const MarkdownMask& mask_;
  std::string_view text_;
  std::string_view source_;
  size_t next_ = 0;
  size_t anchor_ = 0;
  size_t at_ = 0;
  size_t verbatimEnd_ = std::string_view::npos;
  /// Of the spans that are open, as indices of pieces.
  std::vector<size_t> openers_;
};

}  // namespace

std::vector<Inline> markdownInlines(std::span<const MarkdownEvent> events, const MarkdownMask& mask,
                                    std::string_view source) {
  return MarkdownWalk(events, mask, source).pieces;
}

}  // namespace weft::nmt
