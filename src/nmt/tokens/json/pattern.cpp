#include "tokens/json/pattern.h"

#include <fmt/format.h>

#include <cstring>

namespace weft::nmt::json_tokens {

Pattern::Pattern(const Setting& setting) {
  const bool isRegex = setting["String"].isNull();
  text_ = setting[isRegex ? "Regex" : "String"].text();
  if (text_.size() > Regex::kMostBytes)
    setting.refuse(fmt::format("has more than {} bytes", Regex::kMostBytes));
  if (!isRegex && !text_.empty()) return;
  try {
    regex_.emplace(text_, Regex::Syntax::oniguruma);
  } catch (const Error& error) {
    setting.refuse(error.what());
  }
}

std::vector<Span> Pattern::findAll(std::string_view text) const {
  if (text.empty()) return {};
  if (regex_) return regex_->findAll(text);
  std::vector<Span> spans;
  for (size_t at = 0;;) {
    const void* found = memmem(text.data() + at, text.size() - at, text_.data(), text_.size());
    if (!found) return spans;
    at = static_cast<const char*>(found) - text.data() + text_.size();
    spans.push_back({at - text_.size(), at});
  }
}

void replaceSpans(std::string& text, const std::vector<Span>& spans, std::string_view by,
                  GrowthLimit limit) {
  if (spans.empty()) return;
  std::string result;
  size_t done = 0;
  for (const Span& span : spans) {
    limit.check(result.append(text, done, span.start - done).append(by).size());
    done = span.end;
  }
  text = std::move(result.append(text, done));
}

}  // namespace weft::nmt::json_tokens
