#include "documents/markdown/writer.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>

#include "documents/html/references.h"
#include "documents/markdown/events.h"
#include "documents/scanning.h"
#include "text/characters.h"

namespace weft::nmt {
namespace {

/// Text, or the piece of markup that a mark stands for.
struct MarkdownPart {
  bool is(Inline::Kind kind) const { return markup != nullptr && markup->kind == kind; }
  bool isPairEnd() const { return is(Inline::Kind::open) || is(Inline::Kind::close); }
  bool isDelimiter() const { return isPairEnd() && markup->name.empty(); }
  bool isEmphasis() const { return isDelimiter() && skipAny(text, 0, "*_~") > 0; }
  bool isBreak() const {
    return is(Inline::Kind::softBreak) ||
           (is(Inline::Kind::divider) && skipAny(text, 0, " \t\\\r\n>") == text.size());
  }

  std::string text;
  const Inline* markup = nullptr;
};

/// Each run of white space is a part of its own, so that emphasis can step over it.
void addMarkdownText(std::vector<MarkdownPart>& parts, std::string text) {
  std::ranges::replace_if(text, [](char c) { return c == '\n' || c == '\r' || c == '\0'; }, ' ');
  const size_t start = leadingWhiteSpace(text);
  const size_t end = std::max(start, text.size() - trailingWhiteSpace(text));
  for (const std::string& part :
       {text.substr(0, start), text.substr(start, end - start), text.substr(end)}) {
    if (!part.empty()) parts.push_back({part});
  }
}

bool isMarkdownGap(const MarkdownPart& part) {
  return part.isBreak() || (part.markup == nullptr && leadingWhiteSpace(part.text) > 0);
}

/// Emphasis cannot be empty, or have white space just inside it.
void addMarkdownPart(std::vector<MarkdownPart>& parts, MarkdownPart part) {
  auto place = parts.end();
  if (isMarkdownGap(part)) {
    while (place != parts.begin() && place[-1].isEmphasis() && place[-1].is(Inline::Kind::open))
      --place;
  } else if (part.isEmphasis() && part.is(Inline::Kind::close)) {
    while (place != parts.begin() && isMarkdownGap(place[-1])) --place;
    if (place != parts.begin() && place[-1].is(Inline::Kind::open)) {
      parts.erase(place - 1);
      return;
    }
  }
  parts.insert(place, std::move(part));
}

std::vector<MarkdownPart> markdownPartsOf(const InlineText& source, const Segment& translation,
                                          const MarkdownCopy& copy) {
  std::vector<MarkdownPart> loose;
  source.rewrapped(translation)
      .visit([&](std::string_view text) { addMarkdownText(loose, std::string(text)); },
             [&](const Mark& mark) {
               const Inline& piece = source.markup[mark.id];
               const bool needsLabel = piece.kind == Inline::Kind::close && !piece.text.empty();
               loose.push_back({needsLabel ? piece.text : copy(piece.source), &piece});
             });
  std::vector<MarkdownPart> tight;
  for (MarkdownPart& part : loose) addMarkdownPart(tight, std::move(part));
  while (!tight.empty() && isMarkdownGap(tight.back())) tight.pop_back();
  std::vector<MarkdownPart> parts;
  for (MarkdownPart& part : tight) {
    if (part.markup == nullptr && !parts.empty() && parts.back().markup == nullptr) {
      parts.back().text += part.text;
    } else {
      parts.push_back(std::move(part));
    }
  }
  return parts;
}

bool startsHtmlBlock(const MarkdownPart& part, bool interruptsParagraph) {
  bool isHtml = false;
  if (part.markup != nullptr && part.text.starts_with('<')) {
    visitMarkdown((interruptsParagraph ? "x\n" : "") + part.text + "x",
                  [&](const MarkdownLeaf& leaf) { isHtml = isHtml || leaf.isHtml; });
  }
  return isHtml;
}

/// The character that would make a block of a line that starts with the text, or npos.
size_t blockMarkerIn(std::string_view text) {
  const size_t word = std::min(text.find_first_of(" \t"), text.size());
  const size_t digits = skipAny(text, 0, kAsciiDigits);
  if (digits > 0 && digits + 1 == word && skipAny(text, digits, ".)") == word) return digits;
  const bool isMarker =
      text.starts_with('>') || text.starts_with(":::") || skipAny(text, 0, "#-+*=_:|") == word;
  return isMarker ? 0 : std::string_view::npos;
}

/// Its runs of visible ASCII, without the punctuation that a sentence puts around them.
std::vector<std::string_view> markdownWordsOf(std::string_view text) {
  constexpr std::string_view kPunctuation = ".,;:!?()\"'";
  std::vector<std::string_view> words;
  for (size_t at = 0; (at = skipAny(text, at, kPunctuation)) < text.size(); ++at) {
    const size_t start = at;
    while (byteAt(text, at) > ' ' && byteAt(text, at) <= '~') ++at;
    const std::string_view word = text.substr(start, at - start);
    if (!word.empty()) words.push_back(word.substr(0, word.find_last_not_of(kPunctuation) + 1));
  }
  return words;
}

/// The same for two texts only if they have the same spans and show the same.
std::string markdownReadingOf(std::string_view text) {
  std::string reading;
  visitMarkdown(text, [&](const MarkdownLeaf& leaf) {
    for (const MarkdownEvent& event : leaf.events) {
      if (event.kind != MarkdownEvent::Kind::text || event.type != MD_TEXT_NORMAL)
        reading += {'\0', static_cast<char>(event.span), static_cast<char>(event.type)};
      reading += event.text;
    }
  });
  return reading;
}

class MarkdownWriter {
 public:
  MarkdownWriter(std::vector<MarkdownPart> parts, const MarkdownContext& context)
      : parts_(std::move(parts)), context_(context) {
    for (const MarkdownPart& part : parts_) {
      for (const unsigned char c : part.text) ++counts_[c];
    }
  }

  /// Delimiters work only beside certain characters. Where they do not, HTML's tags always do.
  std::string written() {
    write();
    if (!emphasisHolds()) respell(false);
    if (!emphasisHolds()) respell(true);
    if (output_.find('\\') != std::string::npos) spareEscapes();
    return output_;
  }

 private:
  /// A word such as `a[i]` is written as the source has it, unless it would be markup where it is
  /// now. Other readers than md4c may give it a meaning that a backslash would take away.
  void spareEscapes() {
    std::string escaped = output_;
    const std::string reading = markdownReadingOf(probe_);
    for (const std::string_view word : markdownWordsOf(context_.writtenText)) bare_.insert(word);
    write();
    if (markdownReadingOf(probe_) != reading) output_ = std::move(escaped);
  }

  void respell(bool asTags) {
    for (MarkdownPart& part : parts_) {
      if (!part.isEmphasis()) continue;
      std::ranges::replace(part.text, '_', '*');
      counts_['*'] += part.text.size();
      if (!asTags) continue;
      const std::string name = part.text[0] == '~' ? "del" : part.text.size() > 1 ? "strong" : "em";
      part.text = (part.is(Inline::Kind::open) ? "<" : "</") + name + ">";
    }
    write();
  }

  bool emphasisHolds() const {
    std::string wanted;
    for (const MarkdownPart& part : parts_) {
      if (!part.isEmphasis()) continue;
      const MD_SPANTYPE span = part.text[0] == '~'    ? MD_SPAN_DEL
                               : part.text.size() > 1 ? MD_SPAN_STRONG
                                                      : MD_SPAN_EM;
      wanted += {part.is(Inline::Kind::open) ? '(' : ')', static_cast<char>(span)};
    }
    if (wanted.empty()) return true;
    std::string found;
    visitMarkdown(probe_, [&](const MarkdownLeaf& leaf) {
      for (const MarkdownEvent& event : leaf.events) {
        if (event.kind == MarkdownEvent::Kind::text || event.span == MD_SPAN_A) continue;
        found +=
            {event.kind == MarkdownEvent::Kind::enter ? '(' : ')', static_cast<char>(event.span)};
      }
    });
    return found == wanted;
  }

  void write() {
    output_.clear();
    // A list item can start with all that a paragraph can, and with a task's box.
    probe_ = context_.startsLine ? "- " : "x ";
    lineStart_ = 0;
    for (size_t i = 0; i < parts_.size(); ++i) {
      const MarkdownPart* next = i + 1 < parts_.size() ? &parts_[i + 1] : nullptr;
      if (parts_[i].markup == nullptr) {
        writeText(parts_[i].text, next);
      } else {
        writeMarkup(parts_[i], next);
      }
    }
  }

  void writeMarkup(const MarkdownPart& part, const MarkdownPart* next) {
    const bool isFirst = output_.size() == lineStart_;
    if (part.isBreak()) {
      if (isFirst) return;
      // A line of one tag would be a block of HTML too.
      const bool isAfterTag = lineStart_ == 0 && output_.starts_with('<') && output_.ends_with('>');
      const bool isUnsafe = isAfterTag || (next != nullptr && startsHtmlBlock(*next, true));
      if (isUnsafe && part.is(Inline::Kind::softBreak)) {
        output_ += ' ';
        probe_ += ' ';
      } else {
        probe_ += '\n';
        lineStart_ = (output_ += part.text).size();
      }
      return;
    }
    if (isFirst && (context_.startsLine || lineStart_ > 0) && startsHtmlBlock(part, lineStart_ > 0))
      output_ += "&#8203;";
    // Two code spans that touch would be read as one.
    if (output_.ends_with('`') && part.text.starts_with('`')) output_ += ' ';
    output_ += part.text;
    if (part.isEmphasis()) {
      probe_ += part.text;
    } else if (part.isDelimiter() && !part.text.starts_with('<')) {
      const bool opens = part.is(Inline::Kind::open);
      links_ += opens ? 1 : -1;
      probe_ += links_ > (opens ? 1 : 0) ? "," : opens ? "[" : "](x)";
    } else {
      for (const unsigned char c : {byteAt(part.text, 0), byteAt(part.text, part.text.size() - 1)})
        probe_ += std::ispunct(c) != 0 ? ',' : 'x';
    }
  }

  void writeText(std::string_view text, const MarkdownPart* next) {
    const bool isFirst = output_.size() == lineStart_;
    if (isFirst) text.remove_prefix(skipAny(text, 0, " \t\v\f"));
    const bool startsLine = isFirst && (context_.startsLine || lineStart_ > 0);
    const size_t marker = startsLine ? blockMarkerIn(text) : std::string_view::npos;
    const size_t start = output_.size();
    std::vector<bool> isBare(text.size());
    for (const std::string_view word : markdownWordsOf(text))
      std::fill_n(isBare.begin() + (word.data() - text.data()), word.size(), bare_.contains(word));
    for (size_t i = 0; i < text.size(); ++i) {
      // The probe would not show that it ends a cell, a heading or an image.
      const bool mayEnd = context_.isInImage || text[i] == '|' || text[i] == '#';
      if (i == marker || ((mayEnd || !isBare[i]) && needsEscape(text, i, next))) output_ += '\\';
      output_ += text[i];
    }
    probe_.append(output_, start);
  }

  bool needsEscape(std::string_view text, size_t at, const MarkdownPart* next) const {
    const bool isLast = at + 1 == text.size();
    const auto own = static_cast<unsigned char>(text[at]);
    const auto before = static_cast<unsigned char>(byteAt(text, at - 1));
    const auto after = static_cast<unsigned char>(isLast && next != nullptr ? byteAt(next->text, 0)
                                                                            : byteAt(text, at + 1));
    const bool mayPair = counts_[own] > 1 && (before != ' ' || after != ' ');
    switch (own) {
      case '`':
      case '[':
        return true;
      case ']':
        return links_ > 0 || context_.isInImage;
      case '*':
      case '~':
        return mayPair;
      case '$':
        return mayPair && !isLast && std::isdigit(before) == 0 && std::isdigit(after) == 0;
      case '_':
        return mayPair && (isLast || std::isalnum(before) == 0 || std::isalnum(after) == 0);
      case '\\':
        return isLast || std::ispunct(after) != 0;
      case '<':
        return after != ' ' && (counts_['>'] > 0 || std::isdigit(after) == 0);
      case '&':
        return entityLength(text.substr(at)) > 0;
      case '!':
        return isLast && after == '[';
      case '(':
      case ':':
        return at == 0 && output_.ends_with(']');
      case '{':
      case '%':
        return before == '{';
      case '|':
        return context_.isCell;
      case '#':
        return before == '{' ||
               (context_.isHeading && next == nullptr && before != '#' &&
                (at == 0 || before == ' ') && skipAny(text, at, "#") == text.size());
      default:
        return false;
    }
  }

  std::vector<MarkdownPart> parts_;
  const MarkdownContext& context_;
  std::set<std::string_view> bare_;
  std::array<size_t, 256> counts_{};
  std::string output_;
  /// The output without indentation, with stand-ins for the markup that needs the rest of the
  /// document.
  std::string probe_;
  size_t lineStart_ = 0;
  int links_ = 0;
};

}  // namespace

std::string writtenMarkdown(const InlineText& source, const Segment& translation,
                            const MarkdownContext& context, const MarkdownCopy& copy) {
  return MarkdownWriter(markdownPartsOf(source, translation, copy), context).written();
}

}  // namespace weft::nmt
