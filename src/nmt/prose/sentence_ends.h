#pragma once

#include <string_view>

#include "prose/sentence_rules.h"

namespace weft::nmt {

/// The functions below read an outline: a text in which each byte under a mark is one of these.
enum Filler : char { kTagFiller = 1, kWordFiller, kSignFiller };

/// Whether no sentence goes across it: a line break or a tab.
constexpr bool isLayout(char32_t c) {
  return (c >= '\t' && c <= '\r') || c == 0x85 || c == 0x2028 || c == 0x2029;
}

/// Of the sentence that the outline starts with. Without rules, only layout ends one.
size_t endOfSentence(std::string_view outline, const SentenceRules* rules);

/// The best place near its middle to cut a long sentence: after a semicolon or a dash, else after a
/// comma, else at a space, else between two characters. It is 0 if there is none.
size_t middleOfSentence(std::string_view outline);

}  // namespace weft::nmt
