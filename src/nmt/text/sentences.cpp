#include "text/sentences.h"

#include <unicode/ubrk.h>
#include <unicode/uchar.h>
#include <unicode/utext.h>

#include <algorithm>

#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

// These are followed by a capital far more often inside a sentence than at its end. ICU itself
// goes on before a lower-case letter or a digit.
constexpr std::string_view kAbbreviations =
    "Mr Mrs Ms Messrs Dr Drs Prof Rev Hon Gen Col Capt Cpt Lt Sgt Maj Adm Gov Sen Rep Pres Supt "
    "Det "
    "St Mt Ft Jr vs v cf e.g i.e viz approx No Nos Fig Vol Ph.D U.S U.K U.N "
    "Hr Fr Frl Nr Dipl Ing med bzw ca vgl z.B z d.h u.a evtl ggf inkl sog bspw geb "
    "MM Mme Mmes Mlle Mgr Ste Sr Sra Srta Dra Dña Ud Uds Sig Dott Avv dhr mevr dr prof mgr inż ul "
    "św "
    "г ул им проф акад";

bool isCapital(std::string_view word) {
  UChar32 letter = 0;
  int32_t end = 0;
  if (!word.empty()) U8_NEXT_UNSAFE(word, end, letter);
  return end == std::ssize(word) && u_isupper(letter) != 0 && letter != 'I';
}

bool goesOn(std::string_view sentence, std::string_view rest) {
  static const std::vector<std::string_view> listed = splitAt(kAbbreviations, ' ');
  UChar32 next = 0;
  U8_GET_UNSAFE(rest, 0, next);
  if (u_islower(next) != 0) return true;  // after a quoted question, say
  if (!sentence.ends_with('.')) return false;
  std::string_view word = sentence.substr(sentence.find_last_of(" \t(\"'") + 1);
  word.remove_suffix(1);
  const bool isOrdinal = !word.empty() && word.size() <= 2 &&
                         word.find_first_not_of("0123456789") == std::string_view::npos;
  return isOrdinal || isCapital(word.substr(word.rfind('.') + 1)) ||
         std::ranges::find(listed, word) != listed.end();
}

}  // namespace

std::vector<std::string_view> splitSentences(std::string_view paragraph) {
  UErrorCode status = U_ZERO_ERROR;
  static thread_local const icu::LocalUBreakIteratorPointer breaks(
      ubrk_open(UBRK_SENTENCE, "", nullptr, 0, &status));
  const icu::LocalUTextPointer text(
      utext_openUTF8(nullptr, paragraph.data(), static_cast<int64_t>(paragraph.size()), &status));
  if (breaks.isValid()) ubrk_setUText(breaks.getAlias(), text.getAlias(), &status);
  if (!breaks.isValid() || U_FAILURE(status) != 0)
    throwError("ICU cannot split sentences: {}", u_errorName(status));

  std::vector<std::string_view> sentences;
  size_t start = 0;
  for (int32_t end = ubrk_next(breaks.getAlias()); end != UBRK_DONE;
       end = ubrk_next(breaks.getAlias())) {
    const std::string_view sentence = trimmed(paragraph.substr(start, end - start));
    if (end < std::ssize(paragraph) && goesOn(sentence, paragraph.substr(end))) continue;
    if (!sentence.empty()) sentences.push_back(sentence);
    start = end;
  }
  return sentences;
}

void appendSentence(std::string& paragraph, std::string_view sentence) {
  const auto endsIn = [&](std::string_view mark) { return paragraph.ends_with(mark); };
  if (!paragraph.empty() && !sentence.empty() && !endsIn("。") && !endsIn("！") && !endsIn("？"))
    paragraph += ' ';
  paragraph += sentence;
}

size_t lengthOfTags(std::string_view line) {
  size_t length = 0;
  while (true) {
    const size_t start = std::min(line.find_first_not_of(' ', length), line.size());
    const std::string_view word = line.substr(start, line.find(' ', start) - start);
    const std::string_view closing = word.starts_with(">>")   ? "<<"
                                     : word.starts_with("<2") ? ">"
                                                              : "";
    const size_t end = closing.empty() ? std::string_view::npos : word.find(closing, 3);
    if (end == std::string_view::npos) return length == 0 ? 0 : start;
    length = start + end + closing.size();
  }
}

std::string withPrefix(std::string_view prefix, std::string_view text) {
  if (isBlank(prefix) || isBlank(text)) return std::string(text);
  return std::string(trimmed(prefix)).append(" ").append(text);
}

}  // namespace weft::nmt
