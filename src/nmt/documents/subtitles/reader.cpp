// SubRip and WebVTT. The text of each cue is a segment.
#include <algorithm>
#include <array>
#include <span>

#include "documents/escaping.h"
#include "documents/html/references.h"
#include "documents/html/tags.h"
#include "documents/lined_document.h"
#include "documents/scanning.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

enum class SubtitleFormat { srt, vtt };

constexpr std::string_view kCueArrow = "-->";
constexpr std::string_view kHardSpace = "\u00A0";

/// `{\an8}`, or the older `{y:i}`.
bool startsOverride(std::string_view text) {
  return text.starts_with('{') && (byteAt(text, 1) == '\\' || byteAt(text, 2) == ':');
}

bool startsTimestamp(std::string_view text) {
  return text.starts_with('<') && skipAny(text, 1, kAsciiDigits) > 1;
}

/// The parts between the places where SRT has one of SubStation's codes, `\N` or `\h`.
std::vector<std::string_view> splitAtCueCode(std::string_view line, std::string_view code) {
  std::vector<std::string_view> parts;
  size_t start = 0;
  for (size_t at = 0, word = 0; at < line.size(); ++at) {
    if (std::string_view(" \"(>").find(line[at]) != std::string_view::npos) word = at + 1;
    // `C:\home` is a path.
    if (!line.substr(at).starts_with(code) || line.substr(word + 1).starts_with(":\\")) continue;
    parts.push_back(line.substr(start, at - start));
    start = at + code.size();
  }
  parts.push_back(line.substr(start));
  return parts;
}

std::optional<Inline> leadingCueMarkup(std::string_view text) {
  if (std::optional<Inline> tag = leadingTag(text)) {
    // A voice is seldom closed, and another speaker starts another sentence.
    if (tag->name == "v") tag->kind = Inline::Kind::divider;
    return tag;
  }
  const bool isTimestamp = startsTimestamp(text);
  if (!isTimestamp && !startsOverride(text)) return std::nullopt;
  const size_t end = isTimestamp ? skipAny(text, 1, "0123456789:.") : text.find_first_of("{}", 1);
  if (byteAt(text, end) != (isTimestamp ? '>' : '}')) return std::nullopt;
  return Inline{Inline::Kind::point, text.substr(0, end + 1)};
}

std::string cueTextOf(std::string_view written, SubtitleFormat format) {
  if (format == SubtitleFormat::vtt) return std::string(written);
  std::string text;
  for (const std::string_view part : splitAtCueCode(written, "\\h"))
    text.append(part) += kHardSpace;
  return text.erase(text.size() - kHardSpace.size());
}

/// Trimmed, and none of them blank. In SRT, `\N` ends one too.
std::vector<std::string_view> shownCueLines(std::span<const std::string_view> lines,
                                            SubtitleFormat format) {
  std::vector<std::string_view> shown;
  for (const std::string_view line : lines) {
    for (const std::string_view part :
         format == SubtitleFormat::srt ? splitAtCueCode(line, "\\N") : std::vector{line}) {
      if (!trimmed(part).empty()) shown.push_back(trimmed(part));
    }
  }
  return shown;
}

void addCueLine(std::vector<Inline>& pieces, std::string_view line, SubtitleFormat format) {
  while (!line.empty()) {
    size_t length = format == SubtitleFormat::vtt ? entityLength(line) : 0;
    if (length > 0) {
      addInlineText(pieces, line.substr(0, length), entityText(line.substr(0, length)));
    } else if (std::optional<Inline> markup = leadingCueMarkup(line);
               markup && markup->source.find(kCueArrow) == std::string_view::npos) {
      length = pieces.emplace_back(std::move(*markup)).source.size();
    } else {
      length = std::min(line.find_first_of("<{&", 1), line.size());
      addInlineText(pieces, line.substr(0, length), cueTextOf(line.substr(0, length), format));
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

/// Adds the lines of a cue's text, none of them blank, as one segment.
void addCueText(LinedDocument& document, std::span<const std::string_view> lines,
                SubtitleFormat format) {
  std::vector<Inline> pieces;
  std::string_view previous;
  for (const std::string_view line : shownCueLines(lines, format)) {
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
    // Timestamps have to rise, so they keep their order wherever their marks have gone.
    const auto isTimestamp = [](const Inline& piece) { return startsTimestamp(piece.source); };
    auto nextTimestamp = cue.markup.begin();
    const auto addMark = [&](const Mark& mark) {
      auto own = cue.markup.begin() + mark.id;
      if (isTimestamp(*own)) {
        own = std::find_if(nextTimestamp, cue.markup.end(), isTimestamp);
        nextTimestamp = own + 1;
      }
      text += own->source;
    };
    cue.rewrapped(translations[0])
        .visit([&](std::string_view part) { text += escapedCueText(part, format); }, addMark);
    if (cueTextOf(source, format) != source) text = replaced(text, kHardSpace, "\\h");
    text = withoutBlankLines(text, lineEnd);
    return text.empty() ? std::string(source) : text;
  };
  document.translate(document.startOf(source), document.endOf(source), {cue.segment}, render);
}

/// Hours and fractions may be missing, and a comma, a dot or a colon may stand before the latter.
bool isCueTime(std::string_view time) {
  const size_t colon = skipAny(time, 0, kAsciiDigits);
  return colon > 0 && byteAt(time, colon) == ':' &&
         skipAny(time, colon, "0123456789:,.") == time.size() &&
         kAsciiDigits.find(time.back()) != std::string_view::npos;
}

bool isTimeLine(std::string_view line) {
  const size_t arrow = line.find(kCueArrow);
  if (arrow == std::string_view::npos) return false;
  const std::string_view rest = trimmed(line.substr(arrow + kCueArrow.size()));
  return isCueTime(trimmed(line.substr(0, arrow))) &&
         isCueTime(rest.substr(0, rest.find_first_of(" \t")));
}

bool isCueNumber(std::string_view line) {
  line = trimmed(line);
  return !line.empty() && skipAny(line, 0, kAsciiDigits) == line.size();
}

class SubtitleDocument : public LinedDocument {
 public:
  SubtitleDocument(std::string bytes, const DocumentOptions& options, SubtitleFormat format)
      : LinedDocument(std::move(bytes), options.name), format_(format), lines_(lineViews(body())) {
    if (isVtt()) readHeader(options.targetLanguage);
    while ((at_ = nextFilled(at_)) < lines_.size()) {
      if (startsVttBlock(at_)) {
        skipBlock();
      } else {
        readCue();
      }
    }
  }

 private:
  bool isVtt() const { return format_ == SubtitleFormat::vtt; }
  std::string_view line(size_t i) const { return i < lines_.size() ? lines_[i] : ""; }
  /// Old DOS programs end a file with Ctrl-Z.
  bool isEmpty(size_t i) const {
    return trimmed(line(i)).empty() || (i + 1 == lines_.size() && line(i) == "\x1A");
  }

  size_t nextFilled(size_t i) const {
    while (i < lines_.size() && isEmpty(i)) ++i;
    return i;
  }

  bool startsVttBlock(size_t i) const {
    const std::string_view word = line(i).substr(0, line(i).find_first_of(" \t"));
    return isVtt() && (word == "NOTE" || word == "STYLE" || word == "REGION" || word == "WEBVTT");
  }

  /// At its time line, or at the number or the name before that.
  bool startsCue(size_t i) const {
    if (isTimeLine(line(i))) return true;
    if (isCueNumber(line(i))) return isTimeLine(line(nextFilled(i + 1)));
    return isVtt() && isEmpty(i - 1) && isTimeLine(line(i + 1));
  }

  void skipBlock() {
    ++at_;
    while (!line(at_).empty() && !isTimeLine(line(at_))) ++at_;
  }

  void readHeader(const std::string& language) {
    const size_t first = at_ = nextFilled(0);
    if (at_ == lines_.size()) return;
    if (!line(at_).starts_with("WEBVTT")) reject(line(at_), "a WebVTT file starts with WEBVTT");
    skipBlock();
    constexpr std::string_view kField = "language:";
    for (size_t i = first; i < at_ && !language.empty(); ++i) {
      if (!lowerCase(std::string(line(i))).starts_with(kField)) continue;
      const std::string_view declared = trimmed(line(i).substr(kField.size()));
      replace(startOf(declared), endOf(declared), language);
    }
  }

  [[noreturn]] void rejectTimeLine(size_t i) {
    reject(line(i), isVtt() ? "expected a cue's times, as in 00:01:02.500 --> 00:01:04.000"
                            : "expected a cue's times, as in 00:01:02,500 --> 00:01:04,000");
  }

  void readCue() {
    if (!startsCue(at_)) {
      const bool hasLabel = isCueNumber(line(at_)) || line(at_ + 1).find(kCueArrow) != npos;
      rejectTimeLine(hasLabel && !isEmpty(at_ + 1) ? at_ + 1 : at_);
    }
    while (!isTimeLine(line(at_))) ++at_;
    // Some files have a blank line between the times and the text.
    const size_t first = nextFilled(++at_);
    const std::string_view word = line(first + 1).substr(0, line(first + 1).find(' '));
    const bool meansCue = isCueNumber(line(first)) && isCueTime(word);
    if (first > at_ && (startsVttBlock(first) || meansCue)) return;
    for (at_ = first; !isEmpty(at_) && !startsCue(at_); ++at_) {
      const bool hasArrow = line(at_).find(kCueArrow) != npos;
      if (hasArrow && byteAt(line(at_), skipAny(line(at_), 0, kAsciiDigits)) == ':')
        rejectTimeLine(at_);
    }
    addCueText(*this, std::span(lines_).subspan(first, at_ - first), format_);
  }

  static constexpr size_t npos = std::string_view::npos;

  SubtitleFormat format_;
  std::vector<std::string_view> lines_;
  size_t at_ = 0;
};

}  // namespace

std::unique_ptr<Document> readSrt(std::string bytes, const DocumentOptions& options) {
  return std::make_unique<SubtitleDocument>(std::move(bytes), options, SubtitleFormat::srt);
}

std::unique_ptr<Document> readVtt(std::string bytes, const DocumentOptions& options) {
  return std::make_unique<SubtitleDocument>(std::move(bytes), options, SubtitleFormat::vtt);
}

}  // namespace weft::nmt
