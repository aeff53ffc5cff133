#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::nmt {

/// The sentences of a paragraph, without the spaces between them. In doubt it does not split.
std::vector<std::string_view> splitSentences(std::string_view paragraph);
/// Appends a sentence, after a space where its script has one.
void appendSentence(std::string& paragraph, std::string_view sentence);

/// The length of the language tags that start a line, such as `>>deu<<` and `<2de>`, with their
/// spaces.
size_t lengthOfTags(std::string_view line);

/// `text` after the prefix and a space, unless one of them is blank.
std::string withPrefix(std::string_view prefix, std::string_view text);

}  // namespace weft::nmt
