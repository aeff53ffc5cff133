#include "translate/output_lines.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "text/characters.h"
#include "translate/fields.h"

#include <nlohmann/json.hpp>

namespace weft::nmt {
namespace {

/// Turns places in bytes into places in characters, quickly for those that lie near the last.
class CharacterCounter {
 public:
  explicit CharacterCounter(std::string_view text) : text_(text) {}

  Span operator()(Span span) { return {countUpTo(span.start), countUpTo(span.end)}; }

 private:
  size_t countUpTo(size_t place) {
    for (; bytes_ < place; ++bytes_) characters_ += isContinuationByte(text_[bytes_]) ? 0 : 1;
    for (; bytes_ > place; --bytes_) characters_ -= isContinuationByte(text_[bytes_ - 1]) ? 0 : 1;
    return characters_;
  }

  std::string_view text_;
  size_t bytes_ = 0;
  size_t characters_ = 0;
};

// A line may have millions of spans, which a JSON value would hold in far more memory.
void appendJson(std::string& output, size_t number, std::string_view line,
                const Translation& translation) {
  const nlohmann::ordered_json fields{{"line", number + 1},
                                      {"text", translation.text},
                                      {"score", translation.score},
                                      {"warnings", translation.warnings}};
  output += fields.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  output.back() = ',';
  output += "\"spans\":[";
  for (const char* comma = ""; const auto& [source, target] : translation.spansInCharacters(line))
    fmt::format_to(std::back_inserter(output), R"({}{{"source":[{},{}],"target":[{},{}]}})",
                   std::exchange(comma, ","), source.start, source.end, target.start, target.end);
  output += "]}";
}

}  // namespace

std::vector<AlignedSpan> Translation::spansInCharacters(std::string_view line) const {
  CharacterCounter inSource(line);
  CharacterCounter inTarget(text);
  std::vector<AlignedSpan> counted;
  counted.reserve(spans.size());
  for (const AlignedSpan& own : spans)
    counted.push_back({inSource(own.source), inTarget(own.target)});
  return counted;
}

std::vector<Doubt> Translation::doubtsInCharacters(std::string_view line) const {
  CharacterCounter inSource(line);
  CharacterCounter inTarget(text);
  std::vector<Doubt> counted = doubts;
  for (Doubt& own : counted)
    own.sentence = {inSource(own.sentence.source), inTarget(own.sentence.target)};
  return counted;
}

void appendOutput(std::string& output, const TranslationOptions& options, size_t number,
                  std::string_view line, const std::vector<Translation>& translations) {
  for (const Translation& t : translations) {
    if (options.printsJson) {
      appendJson(output, number, line, t);
    } else if (options.isNBest) {
      output += fmt::format("{} ||| {}{} |||", number, t.text,
                            formatFields(options.fields, t.alignment, t.wordScores));
      for (size_t model = 0; model < t.modelScores.size(); ++model)
        output += fmt::format(" F{}= {:g}", model, t.modelScores[model]);
      output += fmt::format(" ||| {:g}", t.score);
    } else {
      output.append(t.text).append(formatFields(options.fields, t.alignment, t.wordScores));
    }
    output += '\n';
  }
}

}  // namespace weft::nmt
