#include "tokens/json/normalizer.h"

#include <unicode/uchar.h>

#include "text/characters.h"
#include "tokens/json/character_map.h"
#include "tokens/json/normal_form.h"
#include "tokens/json/pattern.h"

namespace weft::nmt::json_tokens {
namespace {

void appendInLowerCase(std::string& text, char32_t c) {
  appendCharacter(text, u_tolower(c));
  if (c == U'İ') appendCharacter(text, 0x307);  // the only letter that becomes two
}

void appendCleanedForNmt(std::string& text, char32_t c) {
  if (c == '\t' || c == '\n' || c == '\f' || c == '\r' || c == 0x1680 ||
      (c >= 0x200B && c <= 0x200F) || c == 0x2028 || c == 0x2029 || c == U'▁' || c == 0xFEFF ||
      c == kReplacementCharacter) {
    text += ' ';
  } else if ((c == 0 || c >= ' ') && c != 0x7F && c != 0x8F && c != 0x9F) {
    appendCharacter(text, c);
  }
}

Normalizer::Step stepByCharacter(void (*append)(std::string&, char32_t)) {
  return [append](Passage& passage, GrowthLimit) {
    std::string result;
    for (size_t at = 0; at < passage.text.size();) {
      append(result, nextCharacter(passage.text, at));
      if (result.empty()) passage.isFirst = false;
    }
    passage.text = std::move(result);
  };
}

Normalizer::Step stepIntoForm(NormalForm form) {
  return [form](Passage& passage, GrowthLimit) { bringIntoForm(passage.text, form); };
}

Normalizer::Step replacingStep(const Setting& setting) {
  return [pattern = Pattern(setting["pattern"]), by = setting["content"].text()](
             Passage& passage, GrowthLimit limit) {
    const std::vector<Span> spans = pattern.findAll(passage.text);
    if (!spans.empty() && spans[0].start == 0 && spans[0].end > 0) {
      // A replacement counts as standing where the last character of the match stood.
      size_t last = spans[0].end;
      previousCharacter(passage.text, last);
      if (last > 0 || by.empty()) passage.isFirst = false;
    }
    replaceSpans(passage.text, spans, by, limit);
  };
}

Normalizer::Step strippingStep(bool left, bool right) {
  return [=](Passage& passage, GrowthLimit) {
    std::string& text = passage.text;
    if (right) text.resize(text.size() - trailingWhiteSpace(text));
    const size_t spaces = left ? leadingWhiteSpace(text) : 0;
    text.erase(0, spaces);
    if (spaces > 0) passage.isFirst = false;
  };
}

Normalizer::Step normalizingStep(const Setting& setting) {
  const std::string& type = setting["type"].text();
  if (type == "NFC") return stepIntoForm(NormalForm::nfc);
  if (type == "NFD") return stepIntoForm(NormalForm::nfd);
  if (type == "NFKC") return stepIntoForm(NormalForm::nfkc);
  if (type == "NFKD") return stepIntoForm(NormalForm::nfkd);
  if (type == "Lowercase") return stepByCharacter(appendInLowerCase);
  if (type == "Nmt") return stepByCharacter(appendCleanedForNmt);
  if (type == "Replace") return replacingStep(setting);
  if (type == "Strip")
    return strippingStep(setting["strip_left"].flag(true), setting["strip_right"].flag(true));
  if (type == "Prepend") {
    return [prefix = setting["prepend"].text()](Passage& passage, GrowthLimit) {
      if (!passage.text.empty()) passage.text.insert(0, prefix);
    };
  }
  if (type != "Precompiled") setting["type"].refuseAs("normalizer");
  return
      [map = CharacterMap(setting["precompiled_charsmap"])](Passage& passage, GrowthLimit limit) {
        passage.text = map.apply(passage.text, limit);
      };
}

}  // namespace

Normalizer::Normalizer(const Setting& setting) {
  for (const Setting& step : setting.steps("normalizers")) steps_.push_back(normalizingStep(step));
}

void Normalizer::apply(Passage& passage, GrowthLimit limit) const {
  for (const Step& step : steps_) {
    step(passage, limit);
    limit.check(passage.text.size());
  }
}

}  // namespace weft::nmt::json_tokens
