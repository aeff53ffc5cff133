#include "documents/subtitles/cue_text.h"

#include <algorithm>
#include <array>

#include "documents/escaping.h"
#include "documents/html/references.h"
#include "documents/html/tags.h"
#include "documents/scanning.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

/// `{\an8}`, or the older `{y:i}`.
bool startsOverride(std::string_view text) {
  return text.starts_with('{') && (byteAt(text, 1) == '\\' || byteAt(text, 2) == ':');
}

std::optional<Inline> leadingCueMarkup(std::string_view text) {
  if (std::optional<Inline> tag = leadingTag(text)) {
    // A voice is seldom closed, and another speaker starts another sentence.
    if (tag->name == "v") tag->kind = Inline::Kind::divider;
    return tag;
  }
  const bool isTimestamp = text.starts_with('<') && skipAny(text, 1, kAsciiDigits) > 1;
  if (!isTimestamp && !startsOverride(text)) return std::nullopt;
  const size_t end = isTimestamp ? skipAny(text, 1, "0123456789:.") : text.find_first_of("{}", 1);
  if (byteAt(text, end) != (isTimestamp ? '>' : '}')) return std::nullopt;
  return Inline{Inline::Kind::point, text.substr(0, end + 1)};
}

void addCueLine(std::vector<Inline>& pieces, std::string_view line, SubtitleFormat format) {
  while (!line.empty()) {
    size_t length = format == SubtitleFormat::vtt ? entityLength(line) : 0;
    if (length > 0) {
      addInlineText(pieces, line.substr(0, length), entityText(line.substr(0, length)));
    } else if (std::optional<Inline> markup = leadingCueMarkup(line);
               markup && markup->source.find("-->") == std::string_view::npos) {
      length = pieces.emplace_back(std::move(*markup)).source.size();
    } else {
      length = std::min(line.find_first_of("<{&", 1), line.size());
      addInlineText(pieces, line.substr(0, length), line.substr(0, length));
    }
    line.remove_prefix(length);
  }
}

/// Whether another speaker, or another line of a song, starts here.
bool startsTurn(std::string_view line) {
  while (const std::optional<Inline> markup = leadingCueMarkup(line)) {
    if (markup->name == "v") return true;
    line = trimmed(line.substr(markup->source.size()));
  }
  return std::ranges::any_of(std::array{"-", "‐", "–", "—", "♪", "♫", ">>", "&gt;&gt;"},
                             [&](const char* start) { return line.starts_with(start); });
}

std::string escapedCueText(std::string_view text, SubtitleFormat format) {
  std::string line(text);
  std::ranges::replace_if(line, [](char c) { return c == '\n' || c == '\r' || c == '\0'; }, ' ');
  const std::string tagless =
      escapedBy(format == SubtitleFormat::vtt ? escapeXml : escapeTagStarts, line);
  std::string result;
  for (size_t i = 0; i < tagless.size(); ++i) {
    const char c = startsOverride(std::string_view(tagless).substr(i)) ? '(' : tagless[i];
    // An arrow would make a line of times.
    while (c == '>' && result.ends_with("--")) result.pop_back();
    result += c;
  }
  return result;
}

}  // namespace

void addCueText(LinedDocument& document, std::span<const std::string_view> lines,
                SubtitleFormat format) {
  std::vector<Inline> pieces;
  std::string_view previous;
  for (std::string_view line : lines) {
    line = trimmed(line);
    if (!previous.empty()) {
      pieces.push_back({startsTurn(line) ? Inline::Kind::divider : Inline::Kind::softBreak,
                        gapBetween(previous, line)});
    }
    addCueLine(pieces, previous = line, format);
  }
  if (pieces.empty()) return;
  const std::string_view source = spanning(pieces.front().source, previous);
  const InlineText cue(std::move(pieces), document, source);
  if (!cue.hasText()) return;
  const auto render = [cue, source, format,
                       lineEnd = document.lineEnd()](std::span<const Segment> translations) {
    std::string text;
    cue.rewrapped(translations[0])
        .visit([&](std::string_view part) { text += escapedCueText(part, format); },
               [&](const Mark& mark) { text += cue.markup[mark.id].source; });
    text = withoutBlankLines(text, lineEnd);
    return text.empty() ? std::string(source) : text;
  };
  document.translate(document.startOf(source), document.endOf(source), {cue.segment}, render);
}

}  // namespace weft::nmt
