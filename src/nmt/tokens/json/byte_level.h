// GPT-2's way to spell any bytes with printable characters, and to find words.
#pragma once

#include <string>
#include <string_view>

namespace weft::nmt::json_tokens {

/// Appends a character for each byte.
void appendSpelled(std::string& text, std::string_view bytes);
/// The reverse. A token that has other characters is appended as it is.
void appendUnspelled(std::string& bytes, std::string_view token);

/// Where the match at `at` ends, of
/// `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+`.
size_t endOfByteLevelWord(std::string_view text, size_t at);

}  // namespace weft::nmt::json_tokens
