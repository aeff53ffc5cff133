#pragma once

#include <optional>
#include <span>
#include <string>

#include "prose/draft.h"

namespace weft::nmt {

/// A term that the search has been made to write.
struct ForcedTerm {
  /// Among the source words, and in the output.
  size_t word;
  Span span;
};

/// The start of an output that ends in a term, in the place of the model's own translation.
struct TermPrefix {
  /// Whether the search has gone on from it as the draft did, but for an ending and for grammar.
  bool mayGoOnWith(std::string_view own) const;

  std::string text;
  ForcedTerm term;
  /// What followed the model's own translation.
  std::string rest;
};

/// Gives each term, and each kept word that the model got spelt, its place in the draft: where it
/// stands already, or else that of the model's own translation. The first `fixed` bytes stay as
/// they are. Returns the first term that took such a place, if the search could go on from it.
std::optional<TermPrefix> fillTerms(Draft& draft, std::span<const ForcedTerm> forced, size_t fixed);

/// How many of those the output has by itself.
size_t countWrittenTerms(const MaskedSentence& sentence, std::string_view output);

/// What stands for the word in a translation.
std::string_view wordingOf(const MaskedSentence& sentence, const SourceWord& word);

}  // namespace weft::nmt
