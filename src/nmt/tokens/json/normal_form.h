#pragma once

#include <string>

namespace weft::nmt::json_tokens {

enum class NormalForm { nfc, nfd, nfkc, nfkd };

/// Brings UTF-8 into that form by the rules of Unicode 9, which are those of `tokenizers`.
void bringIntoForm(std::string& text, NormalForm form);

}  // namespace weft::nmt::json_tokens
