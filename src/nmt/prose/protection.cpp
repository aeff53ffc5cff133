#include "prose/protection.h"

#include <unicode/uchar.h>

#include <algorithm>
#include <span>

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
  | <[^\s<>]{1,2000}+> | <!--[^\n]{0,500}?--> | (?<!`)(`{1,3}+)[^`\n]{1,500}+\1
  # placeholders and escapes
  | [$\#%]?\{ (?:[^{}\n]|\{ (?:[^{}\n]|\{[^{}\n]{0,100}+\}){0,200}+ \}){0,200}+ \}
  | (?<![0-9]) % (?: [A-Z_]{2,40}+% | (?:\d{1,2}\$|\([NAME]{1,60}+\))? [-+0\#']{0,3}+ [\d*]{0,3}+ (?:\.[\d*]{1,3}+)?
                     (?:hh?|ll?|[zjtL])? [diouxXeEfFgGcspr@] | \d{1,2}+ | % )
  | \$ (?:[A-Za-z_][NAME]*+|\([NAME]{1,60}+\)) | &\#?[A-Za-z0-9]{1,30}+; | \e\[[\d;]{0,30}+[A-Za-z]
  # what starts a word
  | (?<![NAME@\#&\\]) (?:
      (?i:[a-z][a-z0-9+]{1,20}+://|www\.|mailto:|doi:10\.) REST
    | [NAME.+-]{1,64}+ @ [NAME-]{1,63}+ (?:\.[NAME-]{1,63}+){1,8}+
    | @ [NAME]++ (?:[.@/-][NAME]++){0,30}+ | \# (?![0-9]++(?![NAME])) [NAME]++
    | (?:[A-Za-z]:|\\\\[NAME.-]{1,63}+|[NAME.]{1,63}+(?=\\[^nrt])) \\ (?:[^\\\s]{1,200}+(?:\ [A-Z(][^\\\s]{0,60}+){0,3}+\\){0,100}+ (?:REST)?
    | (?<![/)\]>]) (?:~|\.\.?)? / (?=\.?[NAME]) REST
    | (?:[NAME.-]{1,63}+/){0,20} (?:[NAME][NAME-]{0,62}+\.){1,8}
      (?: (?<=[NAME][NAME]\.)[a-z]{2} | com|org|net|edu|gov|info|app|dev|xyz|txt|pdf|docx?|xlsx?|pptx?|csv|tsv|json|xml|ya?ml|toml
        | html?|css|php|cpp|exe|dll|zip|tar|png|jpe?g|gif|svg|mp[34]|log|ini|cfg|conf ) (?![NAME]) (?::\d++)? (?:/(?:REST)?)?
    | \d{1,3}+ (?:\.\d{1,3}+){3} (?::\d++)? (?![NAME])
    | (?<!-) --[a-z] [a-z0-9-]*+ (?:=REST)?
    | (?:[NAME]{1,63}+(?:\.|::|->)){0,8}+ (?:[NAME]{1,63}+\(\) | __[a-z]{1,30}+__ | _{0,2}+[A-Za-z0-9]{1,63}+_++[A-Za-z0-9][NAME]*+ | (?<=::)[NAME]++)
    | [0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12} | [A-Za-z0-9+/=_-]{64}[A-Za-z0-9+/=_-]*+
    | (?<!\S) [:;]-?[()DP] (?!\S)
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
  constexpr std::string_view kSigns = "<`{%$&\x1B@#\\/_";
  constexpr std::string_view kInnerSigns = ".:;";
  for (size_t i = 0; i < chunk.size(); ++i) {
    const char c = chunk[i];
    if (isLetter(static_cast<unsigned char>(c)) || (c & 0x80) != 0) continue;
    if (kSigns.find(c) != std::string_view::npos || i > kLongestWord) return true;
    const char next = i + 1 < chunk.size() ? chunk[i + 1] : ' ';
    if ((next != ' ' && kInnerSigns.find(c) != std::string_view::npos) ||
        (c == '(' && next == ')') || (c == '-' && next == '-'))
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
  if (name == "br" || name == "br/" || text == "\\n" || text == "\\r" || text == "\\t")
    return Mark::Kind::divider;
  const bool isBeside = name.starts_with('/') || name.starts_with("!--") ||
                        std::string_view(":;\x1B").find(text[0]) != std::string_view::npos ||
                        lengthOfEmoji(text, 0) > 0;
  return isBeside ? Mark::Kind::point : Mark::Kind::kept;
}

void pairFoundTags(std::string_view text, size_t offset, std::span<Mark> marks) {
  constexpr size_t kDeepest = 32;
  const auto nameOf = [&](const Mark& mark) {
    return nameOfFoundTag(text.substr(mark.at - offset, mark.length));
  };
  std::vector<Mark*> open;
  for (Mark& mark : marks) {
    const std::string_view name = nameOf(mark);
    if (name.empty() || mark.kind == Mark::Kind::divider) continue;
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

void Protection::markRun(std::string_view text, size_t offset, std::vector<Mark>& marks) const {
  std::vector<Span> spans;
  findVerbatim(text, spans);
  if (isTokenized_) std::erase_if(spans, [&](Span span) { return text[span.start] == '&'; });
  for (const Regex& pattern : patterns_) {
    for (Span span : pattern.findAll(text)) {
      span.start += leadingWhiteSpace(span.of(text));
      span.end -= trailingWhiteSpace(span.of(text));
      if (span.size() > 0) spans.push_back(span);
    }
  }
  std::ranges::sort(spans, {}, &Span::start);
  const size_t first = marks.size();
  for (size_t i = 0; i < spans.size();) {
    Span span = spans[i];
    while (++i < spans.size() && spans[i].start < span.end)
      span.end = std::max(span.end, spans[i].end);
    marks.push_back({kindOfFound(span.of(text)), offset + span.start, span.size(), kFoundMark});
  }
  pairFoundTags(text, offset, std::span(marks).subspan(first));
}

void Protection::mark(Segment& segment) const {
  std::vector<Mark> marks;
  segment.visit(
      [&](std::string_view run) { markRun(run, run.data() - segment.text.data(), marks); },
      [&](const Mark& own) { marks.push_back(own); });
  segment.marks = std::move(marks);
}

}  // namespace weft::nmt
