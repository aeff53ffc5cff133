// sacreBLEU's ways to cut a line into the words that BLEU counts.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::nmt {

/// What Python's `str.split` cuts at: Unicode's white space, and ASCII's four separators.
bool separatesWords(char32_t character);

/// With spaces between its words. The `tokenizer` is `13a`, `intl`, `zh`, `char` or `none`.
std::string tokenizedForBleu(std::string_view line, std::string_view tokenizer);

/// `zh` for Chinese, `char` for other text without spaces between its words, and otherwise `13a`.
std::string_view bleuTokenizerFor(const std::vector<std::string>& lines);

}  // namespace weft::nmt
