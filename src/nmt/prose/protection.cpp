#include "prose/protection.h"

#include <unicode/uchar.h>

#include <algorithm>
#include <span>
#include <utility>

#include "prose/seams.h"
#include "prose/words.h"
#include "text/characters.h"
#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

// The first alternative that fits wins. Each either succeeds or fails within a bounded length, so
// that time stays linear. NAME lists the characters of a name, and REST is the rest of an address.
constexpr const char* kVerbatim = R"re((?x)
  # tags, and inline code
    </?\w[\w:.-]{0,60}+ (?:\ ++[\w:-]{1,60}+=(?:"[^"<>\n]{0,2000}+"|'[^'<>\n]{0,2000}+'|[^\s<>]{1,2000}+)){0,30}+ \ ?/?>
  | <[^\s<>]{1,2000}+> | <!--(?:(?!<!)[^\n]){0,500}?--> | <[%?](?:(?!<[%?])[^\n]){0,500}?[%?]> | (?<!`)(`{1,3}+)[^`\n]{1,500}+\1
  # what surrounds the texts of an ICU message, and its number
  | \{ \s{0,9}+ [NAME]{1,60}+ \s{0,9}+ , \s{0,9}+ (?:plural|selectordinal|select) \s{0,9}+ , [\s=:NAME]{1,99}+ \{
  | \} (?: [\s=NAME]{2,99}+ \{ | \s{0,99}+ \} )
  | (?:(?<=\{)|(?<=[NAME]\ )) \# (?![NAME\#])
  # citations and wiki links
  | (?<!\s) \[\d{1,3}+\] | \[\[ [^\[\]\n]{1,200}+ \]\]
  # placeholders and escapes
  | [$\#%]?\{ (?:[^{}\n]|\{ (?:[^{}\n]|\{[^{}\n]{0,100}+\}){0,200}+ \}){0,200}+ \}
  | (?<![0-9]) % (?: [A-Z_]{2,40}+% | [a-z_]{3,40}+%(?![NAME%]) | (?:\d{1,2}\$|\([NAME]{1,60}+\))? [-+0\#']{0,3}+ [\d*]{0,3}+ (?:\.[\d*]{1,3}+)?
                     (?:hh?|ll?|[zjtL])? [diouxXeEfFgGcspr@] | \d{1,2}+ | % )
  | \$ (?:[A-Za-z_][NAME]*+|\([NAME]{1,60}+\)) | &\#?[A-Za-z0-9]{1,30}+; | \e\[[\d;]{0,30}+[A-Za-z]
  # what starts a word
  | (?<![NAME@\#&\\]) (?:
      (?i:[a-z][a-z0-9+]{1,20}+://|www\.|mailto:|doi:10\.) REST
    | [NAME][NAME.+'-]{0,63}+ @ [NAME-]{1,63}+ (?:\.[NAME-]{1,63}+){1,8}+
    | @ [NAME]++ (?:[.@/-][NAME]++){0,30}+ | \# (?![0-9]++(?![NAME])) [NAME]++
    | (?:[A-Za-z]:|\\\\[NAME.-]{1,63}+|[NAME.]{1,63}+(?=\\[^nrt])) \\ (?:[^\\\s]{1,200}+(?:\ [A-Z(][^\\\s]{0,60}+){0,3}+\\){0,100}+ (?:REST)?
    | (?<![/)\]>]) (?:~|\.\.?)? / (?=\.?[NAME]) REST
    | (?:[NAME.-]{1,63}+/){0,20} (?:[NAME][NAME-]{0,62}+\.){1,8}
      (?: (?<=[NAME][NAME]\.)(?:[a-z]{2}|[ch]) | com|org|net|edu|gov|info|app|dev|xyz|log|conf|out|java
        | (?i:txt|pdf|docx?|xlsx?|pptx?|csv|tsv|json|xml|ya?ml|toml|html?|css|php|cpp|exe|dll|zip|tar|png|jpe?g|gif|svg|mp[34]|ini|cfg)
      ) (?![NAME]) (?::\d++)? (?:/(?:REST)?)?
    | (?<![^\s("']) \*?\.[a-z]{2} [a-z0-9_-]{0,30}+ (?:\.[a-z]{1,30}+){0,3}+ (?![NAME])
    | (?: \d{1,3}+ (?:\.\d{1,3}+){3} | localhost ) (?::\d++)? (?![NAME])
    | (?<!-) --[a-z] [a-z0-9-]*+ (?:=REST)? | (?<![^\s("']) -[a-zA-Z] (?![NAME'’])
    | (?:[NAME]{1,63}+(?:\.|::|->)(?=[NAME])){0,8}+
      (?:[NAME]{1,63}+\((?:[NAME"']{1,63}+[,=][^()\n]{1,200}+)?\) | __[a-z]{1,30}+__ | _{0,2}+[A-Za-z0-9]{1,63}+_++[A-Za-z0-9][NAME]*+ | (?<=::)[NAME]++)
    | [0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12} | [A-Za-z0-9+/=_-]{64}[A-Za-z0-9+/=_-]*+
    | (?<!\S) [:;]-?[()DP] (?!\S) | :[a-z][a-z0-9_+-]{1,40}+: (?![NAME])
  )
  | \\[nrt]
)re";

// Punctuation counts only inside an address. Chinese or Thai may follow one with no space, so it
// counts only after a separator.
constexpr const char* kRestOfAddress = R"re((?:
    [.,;:!?'*]{0,8}+ (?: [NAME\#$%&+/=@\\^|~\p{Arabic}\p{Hebrew}\p{Devanagari}-]++ | [(\[{] [^\s()\[\]{}]{0,200}+ [)\]}] )
  | (?<=[/=\#]) [\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}ー]++
){1,2000}+)re";

const Regex& verbatimPattern() {
  static const Regex pattern(replaced(replaced(kVerbatim, "REST", kRestOfAddress), "NAME",
                                      R"(\p{Latin}\p{Cyrillic}\p{Greek}\p{Mn}0-9_)"));
  return pattern;
}

/// Whether a pattern may start in this text, which has no spaces. Most words need no closer look.
bool mayHoldVerbatim(std::string_view chunk) {
  constexpr size_t kLongestWord = 35;
  constexpr std::string_view kSigns = "<`{}[%$&\x1B@#\\/_";
  constexpr std::string_view kInnerSigns = ".:;(";
  for (size_t i = 0; i < chunk.size(); ++i) {
    const char c = chunk[i];
    if (isLetter(static_cast<unsigned char>(c)) || (c & 0x80) != 0) continue;
    if (kSigns.find(c) != std::string_view::npos || i > kLongestWord) return true;
    const char next = i + 1 < chunk.size() ? chunk[i + 1] : ' ';
    if (next != ' ' &&
        (kInnerSigns.find(c) != std::string_view::npos || (c == '-' && (i < 2 || next == '-'))))
      return true;
  }
  return chunk.size() > kLongestWord && isAscii(chunk);
}

/// Of the emoji that start there, with their skin tones, joiners and variation selectors.
size_t lengthOfEmoji(std::string_view text, size_t start) {
  constexpr std::string_view kKeycap = "\uFE0F\u20E3";
  size_t end = start;
  for (size_t next = start; end < text.size(); end = next) {
    const auto c = static_cast<UChar32>(nextCharacter(text, next));
    const bool isEmoji =
        c < 0x80 ? text.substr(next).starts_with(kKeycap)
                 : u_hasBinaryProperty(c, UCHAR_EXTENDED_PICTOGRAPHIC) != 0 ||
                       u_hasBinaryProperty(c, UCHAR_EMOJI) != 0 ||
                       (end > start &&
                        (c == 0xFE0E || u_hasBinaryProperty(c, UCHAR_EMOJI_COMPONENT) != 0));
    if (!isEmoji) break;
  }
  return end - start;
}

void findVerbatim(std::string_view text, std::vector<Span>& spans) {
  for (size_t at = 0; at < text.size();) {
    const size_t end = std::min(text.find(' ', at), text.size());
    const std::string_view chunk = text.substr(at, end - at);
    const bool hasSigns = mayHoldVerbatim(chunk);
    if (!hasSigns && isAscii(chunk)) at = end;
    while (at < end) {
      size_t length = lengthOfEmoji(text, at);
      if (length == 0 && hasSigns) length = verbatimPattern().lengthAt(text, at);
      if (length == 0) nextCharacter(text, at);
      if (length > 0) spans.push_back({at, at += length});
    }
    if (at == end) ++at;
  }
}

/// With its slash, if it closes. Empty for anything but a tag.
std::string_view nameOfFoundTag(std::string_view text) {
  if (!text.starts_with('<') || !text.ends_with('>')) return {};
  return text.substr(1, text.find_first_of(" >") - 1);
}

Mark::Kind kindOfFound(std::string_view text) {
  const std::string name = lowerCase(std::string(nameOfFoundTag(text)));
  if (name == "br" || name == "br/" || text == "\\n" || text == "\\r" || text == "\\t" ||
      text.starts_with('}') || text.ends_with('{'))
    return Mark::Kind::divider;
  const bool isBeside = name.starts_with('/') || name.starts_with("!--") ||
                        std::string_view(":;\x1B").find(text[0]) != std::string_view::npos ||
                        lengthOfEmoji(text, 0) > 0 ||
                        (text[0] == '[' && isDigit(characterAt(text, 1)));
  return isBeside ? Mark::Kind::point : Mark::Kind::kept;
}

/// Spans that overlap become one.
void addFoundMarks(Segment& segment, std::vector<Span> found) {
  std::ranges::sort(found, {}, &Span::start);
  const std::vector<Mark> own = std::exchange(segment.marks, {});
  segment.marks.reserve(own.size() + found.size());
  auto next = own.begin();
  for (size_t i = 0; i < found.size();) {
    Span span = found[i];
    for (++i; i < found.size() && found[i].start < span.end; ++i)
      span.end = std::max(span.end, found[i].end);
    const Mark::Kind kind = kindOfFound(span.of(segment.text));
    // The format's tags cut it into several marks.
    for (size_t at = span.start; at < span.end; at = segment.marks.back().end()) {
      for (; next != own.end() && next->at <= at; ++next) segment.marks.push_back(*next);
      const size_t end = next == own.end() ? span.end : std::min(span.end, next->at);
      segment.marks.push_back({kind, at, end - at, kFoundMark});
    }
  }
  segment.marks.insert(segment.marks.end(), next, own.end());
}

/// A pair that is found lies between two marks of the format, and so is nested with those.
void pairFoundTags(Segment& segment) {
  constexpr size_t kDeepest = 32;
  const auto nameOf = [&](const Mark& mark) {
    return nameOfFoundTag(Span{mark.at, mark.end()}.of(segment.text));
  };
  std::vector<Mark*> open;
  for (Mark& mark : segment.marks) {
    if (mark.id != kFoundMark) open.clear();
    const std::string_view name = nameOf(mark);
    if (mark.id != kFoundMark || name.empty() || mark.kind == Mark::Kind::divider) continue;
    if (!name.starts_with('/')) {
      if (open.size() == kDeepest) open.erase(open.begin());
      open.push_back(&mark);
      continue;
    }
    const auto partner = std::find_if(open.rbegin(), open.rend(), [&](const Mark* own) {
      return nameOf(*own) == name.substr(1);
    });
    if (partner == open.rend()) continue;
    (*partner)->kind = Mark::Kind::open;
    mark.kind = Mark::Kind::close;
    open.erase(std::prev(partner.base()), open.end());
  }
}

/// The parts of the text that go across tags, and that a reader sees as one.
std::vector<Span> stretchesOf(const Segment& segment) {
  std::vector<Span> stretches;
  size_t start = 0;
  bool hasTags = false;
  Mark last{Mark::Kind::divider};
  for (const Mark& mark : segment.marks) {
    // The links of a menu often touch.
    const bool startsAnew = last.kind == Mark::Kind::close && mark.kind == Mark::Kind::open &&
                            last.at == mark.at && isCapital(characterAt(segment.text, mark.at));
    if (startsAnew || mark.kind == Mark::Kind::divider || mark.kind == Mark::Kind::kept) {
      if (std::exchange(hasTags, false)) stretches.push_back({start, mark.at});
      start = mark.end();
    } else {
      hasTags = true;
    }
    last = mark;
  }
  if (hasTags) stretches.push_back({start, segment.text.size()});
  return stretches;
}

}  // namespace

Protection::Protection(const std::vector<std::string>& patterns, bool isTokenized)
    : isTokenized_(isTokenized) {
  for (const std::string& pattern : patterns) {
    try {
      if (!pattern.empty()) patterns_.emplace_back(pattern);
    } catch (const Error& error) {
      throwError("option 'protect': '{}' {}", excerpt(pattern), error.what());
    }
  }
}

void Protection::find(std::string_view all, Span part, std::vector<Span>& found) const {
  const std::string_view text = part.of(all);
  const size_t first = found.size();
  findVerbatim(text, found);
  if (isTokenized_) {
    const auto isEntity = [&](Span span) { return text[span.start] == '&'; };
    found.erase(std::remove_if(found.begin() + first, found.end(), isEntity), found.end());
  }
  for (const Regex& pattern : patterns_) {
    for (Span span : pattern.findAll(text)) {
      span.start += leadingWhiteSpace(span.of(text));
      span.end -= trailingWhiteSpace(span.of(text));
      if (span.size() > 0) found.push_back(span);
    }
  }
  for (Span& span : std::span(found).subspan(first))
    span = {span.start + part.start, span.end + part.start};
}

void Protection::mark(Segment& segment) const {
  const std::string_view text = segment.text;
  std::vector<Span> found;
  segment.visit(
      [&](std::string_view run) {
        const size_t start = run.data() - text.data();
        find(text, {start, start + run.size()}, found);
      },
      [](const Mark&) {});
  for (const Span stretch : stretchesOf(segment)) find(text, stretch, found);
  addFoundMarks(segment, std::move(found));
  pairFoundTags(segment);
  markSeams(segment);
}

}  // namespace weft::nmt
