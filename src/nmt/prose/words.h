// Words as the text layer sees them, whatever a model's tokens are.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "weft/nmt/span.h"

namespace weft::nmt {

/// The character that starts at a place, or ends there. It is 0 beyond the text.
char32_t characterAt(std::string_view text, size_t at);
char32_t characterBefore(std::string_view text, size_t at);

bool isLetter(char32_t character);
bool isDigit(char32_t character);
bool isCapital(char32_t character);
bool isLowerCase(char32_t character);
/// Whether it is part of a word that spaces set apart: a letter, a digit or an accent.
bool joinsWord(char32_t character);
bool isCurrencySign(char32_t character);
bool hasLetter(std::string_view text);
bool hasAsciiDigit(std::string_view text);
/// Whether it is no symbol, as `km`, `NaCl` and `x2` are.
bool isOrdinaryWord(std::string_view word);

/// The first place from there on that is not white space.
size_t afterWhiteSpace(std::string_view text, size_t at);
/// Of the word that starts there. `3.5` is one. So is each sign, and each character of a script
/// without spaces.
size_t endOfWord(std::string_view text, size_t at);
std::vector<Span> wordsIn(std::string_view text);

/// For comparing words whatever their case, the form of their accents and their apostrophes.
std::string caseFolded(std::string_view text);
/// By the rules of that language, if it is known.
std::string inUpperCase(std::string_view text, const std::string& language);
std::string inLowerCase(std::string_view text, const std::string& language);
std::string capitalized(std::string_view text, const std::string& language);

}  // namespace weft::nmt
