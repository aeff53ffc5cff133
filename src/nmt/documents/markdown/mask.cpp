#include "documents/markdown/mask.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

#include "documents/lined_document.h"
#include "documents/scanning.h"
#include "text/characters.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

/// How far the end of a marker or a formula is looked for, so that time stays linear.
constexpr size_t kLongestVerbatim = 500;

std::string_view afterQuoteMarks(std::string_view line) {
  return trimmed(line.substr(skipAny(line, 0, " \t>")));
}

size_t frontMatterLines(std::span<const std::string_view> lines) {
  if (lines.size() < 2) return 0;
  const std::string_view fence = trimmed(lines[0]);
  if (fence != "---" && fence != "+++") return 0;
  for (size_t i = 1; i < lines.size(); ++i) {
    if (trimmed(lines[i]) != fence && lines[i] != "...") continue;
    // Prose between two rules has no keys.
    const bool hasKey = spanning(lines[0], lines[i]).find_first_of(":=") != std::string_view::npos;
    return hasKey ? i + 1 : 0;
  }
  return 0;
}

size_t mathBlockLines(std::span<const std::string_view> lines) {
  const std::string_view first = afterQuoteMarks(lines[0]);
  if (!first.starts_with("$$") || first.find("$$", 2) != std::string_view::npos) return 0;
  for (size_t i = 1; i < lines.size(); ++i) {
    const std::string_view line = afterQuoteMarks(lines[i]);
    if (line.ends_with("$$")) return i + 1;
    if (line.empty() || line.starts_with("$$") || line.starts_with("```") ||
        line.starts_with("~~~"))
      break;
  }
  return 0;
}

/// `[!NOTE]`, `:::tip`, `[TOC]`, or a tag of Liquid or Hugo.
bool isDirectiveLine(std::string_view line) {
  line = afterQuoteMarks(line);
  return (line.starts_with("[!") && line.find_first_of(" ]") == line.size() - 1) ||
         line.starts_with(":::") || line == "[TOC]" ||
         ((line.starts_with("{%") || line.starts_with("{{<") || line.starts_with("{{%")) &&
          line.find('}') + 2 >= line.size());
}

size_t footnoteMarkerLength(std::string_view text) {
  const size_t end = text.starts_with("[^") ? text.find_first_of("[] \t`|", 2) : 0;
  return end > 2 && byteAt(text, end) == ']' && byteAt(text, end + 1) != '(' ? end + 1 : 0;
}

/// By Pandoc's rule, which leaves out `$5 and $10`.
size_t inlineMathLength(std::string_view text) {
  const bool isDisplay = text.starts_with("$$");
  const size_t end = isDisplay ? text.find("$$", 2) : text.find('$', 1);
  if (end == std::string_view::npos) return 0;
  if (isDisplay) return end + 2;
  const bool isMath = text[1] != ' ' && text[end - 1] != ' ' && text[end - 1] != '\\' &&
                      skipAny(text, end + 1, kAsciiDigits) == end + 1;
  return isMath ? end + 1 : 0;
}

size_t templateTagLength(std::string_view text) {
  if (!text.starts_with("{{") && !text.starts_with("{%") && !text.starts_with("{#")) return 0;
  const size_t end = text.find('}');
  return end == std::string_view::npos ? 0 : skipAny(text, end, "}");
}

/// Of the footnote marker, formula or template's tag at `at`, which md4c must not look into. It is
/// 0 for one that would take in the end of code, a link, a tag or a cell.
size_t opaqueLength(std::string_view line, size_t at) {
  const std::string_view text = line.substr(at, kLongestVerbatim);
  const auto before = static_cast<unsigned char>(byteAt(line, at - 1));
  size_t length = text[0] == '[' ? footnoteMarkerLength(text) : templateTagLength(text);
  if (text[0] == '$' && std::isalnum(before) == 0 && before != '/') length = inlineMathLength(text);
  const auto holds = [&](std::string_view end) {
    return text.substr(0, length).find(end) != std::string_view::npos;
  };
  const bool holdsEnd = std::ranges::any_of(std::array{"`", "](", "</", "-->", "\">"}, holds);
  return holdsEnd || (line.starts_with('|') && holds(" | ")) ? 0 : length;
}

/// As GitHub finds it, without the punctuation that follows.
size_t bareUrlLength(std::string_view text) {
  if (!text.starts_with("http://") && !text.starts_with("https://") && !text.starts_with("www."))
    return 0;
  size_t end = 0;
  for (size_t next = 0, depth = 0; next < text.size(); end = next) {
    const char32_t c = nextCharacter(text, next);
    depth += c == '(' ? 1 : 0;
    if (isWhiteSpace(c) || isUnspaced(c) || (c == ')' && depth-- == 0) ||
        std::u32string_view(U"<>[]`\"|").find(c) != std::u32string_view::npos)
      break;
  }
  return text.substr(0, end).find_last_not_of(".,:;!?*_~'\\") + 1;
}

/// Of `[^note]:`, or of the line that opens an admonition of MkDocs. Indented blocks follow both.
size_t containerMarkerLength(std::string_view line) {
  constexpr size_t kLongest = 200;
  if ((line.starts_with("!!! ") || line.starts_with("??? ")) && line.size() > 4 &&
      line.size() < kLongest)
    return line.size();
  const size_t marker = footnoteMarkerLength(line.substr(0, kLongest));
  return marker > 0 && byteAt(line, marker) == ':' ? marker + 1 : 0;
}

void maskInlines(MarkdownMask& mask, std::string_view line, size_t start) {
  size_t at = containerMarkerLength(line);
  // A list item takes in what is indented by four, and quote marks fill the rest without text.
  if (at > 0) mask.text.replace(start, at, "-   " + std::string(at - 4, '>'));
  // What defines the term above it is read as a list item too.
  if (const size_t colon = skipAny(line, 0, " \t>");
      byteAt(line, colon) == ':' && skipAny(line, colon + 1, " \t") > colon + 1)
    mask.text[start + colon] = '-';
  while (at < line.size()) {
    const size_t opaque = opaqueLength(line, at);
    const size_t length = opaque > 0 ? opaque : bareUrlLength(line.substr(at));
    // A heading's id has to stay at its end.
    const bool isId =
        line.substr(at).starts_with("{#") && skipAny(line, at + opaque, " \t") == line.size();
    // Commas are punctuation, as the ends of what they hide are, so emphasis is read the same.
    std::fill_n(mask.text.data() + start + at, opaque, isId ? ' ' : ',');
    std::fill_n(mask.isVerbatim.begin() + start + at, length, true);
    at += std::max<size_t>(length, line[at] == '\\' ? 2 : 1);
  }
}

}  // namespace

MarkdownMask::MarkdownMask(std::string_view source) : text(source), isVerbatim(source.size()) {
  const std::vector<std::string_view> all = lineViews(source);
  size_t toBlank = frontMatterLines(all);
  for (size_t i = 0; i < all.size(); ++i) {
    const std::string_view line = all[i];
    const size_t start = line.data() - source.data();
    if (toBlank == 0)
      toBlank = isDirectiveLine(line) ? 1 : mathBlockLines(std::span(all).subspan(i));
    if (toBlank == 0) {
      maskInlines(*this, line, start);
      continue;
    }
    const size_t prefix = skipAny(line, 0, " \t>");
    std::fill_n(text.data() + start + prefix, line.size() - prefix, ' ');
    --toBlank;
  }
}

}  // namespace weft::nmt
