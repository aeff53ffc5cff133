#pragma once

#include <string>
#include <vector>

#include "prose/masked_sentence.h"
#include "weft/nmt/search.h"

namespace weft::nmt {

/// What a model's attention says of an output.
struct Attention {
  /// Of each layer, with a row for each token of the output and one for `</s>`.
  std::vector<Alignment> layers;
  /// Where each token lies in the text that the model got, and in the output. That of a token which
  /// is no part of the text is empty.
  std::vector<Span> sourceTokens, targetTokens;
};

/// Where each of the tokens lies in the text that they spell, from `offset` on and counted from
/// there.
std::vector<Span> spansOfTokens(const Vocabulary& vocabulary, const Sentence& tokens,
                                std::string_view text, size_t offset = 0);

/// A model's output for a masked sentence, in pieces that are linked to the words of the source.
struct Draft {
  /// A word, or the part of one that a token spells.
  struct Piece {
    /// How much of it translates the source words from `first` up to `end`.
    float shareOf(size_t first, size_t end) const { return sums[end] - sums[first]; }

    Span span;
    /// Whether it goes on with the word of the piece before.
    bool isInWord = false;
    /// Its share of its word.
    float weight = 1;
    /// From 0 to 1: how its word compares with the best translation of the same source words. An
    /// article that the source lacks attends to its noun, but less than the noun's translation
    /// does.
    float support = 1;
    /// For each source word, the shares of all before it. Empty without attention.
    std::vector<float> sums;
    /// The kept word or the term that takes its place, if any.
    const SourceWord* filledBy = nullptr;
    /// What then goes before and after that, such as an ending.
    std::string before, after;
  };

  /// The start that the user has given, and how many bytes of the output stand for it.
  struct Prefix {
    std::string_view text;
    size_t length = 0;
  };

  /// `attention` may be null unless the sentence needs an alignment.
  Draft(const MaskedSentence& masked, std::string output, Prefix given, const Attention* attention);

  std::string_view textOf(const Piece& piece) const { return piece.span.of(text); }
  /// The source word that most of a piece translates.
  size_t bestSourceOf(const Piece& piece) const;
  /// Gives the pieces that this span touches to a source word. They become one, which is returned.
  Piece& fill(Span span, const SourceWord& word);

  const MaskedSentence& sentence;
  std::string text;
  Prefix prefix;
  std::vector<Piece> pieces;

 private:
  void link(const Attention& attention);
  void fillStandIns();
};

}  // namespace weft::nmt
