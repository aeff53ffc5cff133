#include "documents/po/syntax.h"

#include <fmt/format.h>

#include <charconv>
#include <utility>

#include "documents/scanning.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

constexpr std::string_view kPoEscapes = "ntrabfv\\\"";
constexpr std::string_view kPoEscaped = "\n\t\r\a\b\f\v\\\"";

class PoParser {
 public:
  explicit PoParser(LinedDocument& document) : document_(document) {
    for (const std::string_view line : lineViews(document.body())) {
      const std::string_view content = trimmed(line);
      if (content.starts_with('#')) {
        readComment(content);
      } else if (!content.empty()) {
        readStrings(content.starts_with('"') ? content : readKeyword(content));
      }
    }
    endEntry();
  }

  std::vector<PoEntry> entries;

 private:
  bool hasId() const { return !entry_.id.source.empty(); }

  void endField() {
    if (field_ != nullptr && !isUtf8(field_->text))
      document_.reject(field_->source, "its escapes are not UTF-8; convert the file with msgconv");
    field_ = nullptr;
  }

  void endEntry() {
    endField();
    if (!entry_.context && !hasId()) return;
    if (entry_.translations.empty())
      document_.reject(entry_.context.value_or(entry_.id).source, "the entry has no msgstr");
    entries.push_back(std::exchange(entry_, {}));
  }

  void placeFlagsBefore(std::string_view line) {
    if (entry_.flagsPlace.data() == nullptr) entry_.flagsPlace = line.substr(0, 0);
  }

  void readComment(std::string_view line) {
    endField();
    if (!entry_.translations.empty()) endEntry();
    // The comments so far were those of an obsolete entry.
    if (line.starts_with("#~") && !entry_.context && !hasId()) entry_ = {};
    if (line.starts_with("#|")) placeFlagsBefore(line);
    if (!line.starts_with("#,")) return;
    entry_.flagsPlace = line.substr(2);
    entry_.hasFlagsLine = true;
    for (const std::string_view flag : splitAt(line.substr(2), ','))
      entry_.flags.push_back(trimmed(flag));
  }

  /// Gives the rest of the line.
  std::string_view readKeyword(std::string_view line) {
    endField();
    const std::string_view word = trimmed(line.substr(0, line.find('"')));
    if (!entry_.translations.empty() && (word == "msgid" || word == "msgctxt")) endEntry();
    placeFlagsBefore(line);
    const size_t forms = entry_.translations.size();
    std::string expected = entry_.plural ? fmt::format("msgstr[{}]", forms) : "msgstr";
    if (!hasId() || (!entry_.plural && forms > 0)) expected = "msgid";
    if (word == "msgctxt" && !hasId() && !entry_.context) {
      field_ = &entry_.context.emplace();
    } else if (word == "msgid_plural" && expected == "msgstr") {
      field_ = &entry_.plural.emplace();
    } else if (word == expected && word != line) {
      field_ = hasId() ? &entry_.translations.emplace_back() : &entry_.id;
    } else {
      document_.reject(line, "expected {} and a string in quotes", expected);
    }
    field_->source = word;
    return trimmed(line.substr(word.size()));
  }

  void readStrings(std::string_view rest) {
    if (field_ == nullptr) document_.reject(rest, "the string follows no msgid or msgstr");
    do {
      if (!rest.starts_with('"')) document_.reject(rest, R"(a quote inside a string must be \")");
      size_t at = 1;
      while (byteAt(rest, at) != '"') {
        if (at + 1 >= rest.size()) document_.reject(rest, "the string has no closing quote");
        field_->text += rest[at++] == '\\' ? readEscape(rest, at) : rest[at - 1];
      }
      field_->source = spanning(field_->source, rest.substr(0, ++at));
      rest = trimmed(rest.substr(at));
    } while (!rest.empty() && !rest.starts_with('#'));
  }

  /// `at` lies behind the backslash, and moves past the escape.
  char readEscape(std::string_view text, size_t& at) {
    if (const size_t known = kPoEscapes.find(text[at]); known != std::string_view::npos) {
      ++at;
      return kPoEscaped[known];
    }
    const bool isHex = text[at] == 'x';
    const std::string_view digits = isHex ? text.substr(at + 1, 2) : text.substr(at, 3);
    unsigned byte = 0;
    const auto [end, error] =
        std::from_chars(digits.data(), digits.data() + digits.size(), byte, isHex ? 16 : 8);
    if (error != std::errc()) document_.reject(text, R"(unknown escape; a backslash must be \\)");
    at = end - text.data();
    return static_cast<char>(byte);
  }

  LinedDocument& document_;
  PoEntry entry_;
  /// The one that a further string continues.
  PoField* field_ = nullptr;
};

}  // namespace

std::vector<PoEntry> poEntriesOf(LinedDocument& document) { return PoParser(document).entries; }

std::string writtenPoField(std::string_view keyword, std::string_view text,
                           std::string_view lineEnd) {
  const bool hasLines = !text.empty() && text.find('\n') < text.size() - 1;
  std::string result = fmt::format("{} \"", keyword);
  for (size_t i = 0; i < text.size(); ++i) {
    if (hasLines && (i == 0 || text[i - 1] == '\n')) result += fmt::format("\"{}\"", lineEnd);
    if (const size_t known = kPoEscaped.find(text[i]); known != std::string_view::npos) {
      result += {'\\', kPoEscapes[known]};
    } else if (static_cast<unsigned char>(text[i]) < ' ') {
      result += fmt::format("\\{:03o}", static_cast<int>(text[i]));
    } else {
      result += text[i];
    }
  }
  return result + '"';
}

}  // namespace weft::nmt
