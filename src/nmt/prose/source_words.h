#pragma once

#include <span>
#include <string>
#include <vector>

#include "prose/alphabet.h"
#include "prose/glossary.h"
#include "prose/sentence_cutter.h"

namespace weft::nmt {

/// A word of a sentence, or several that go into its translation as one.
struct SourceWord {
  enum class Role {
    plain,
    /// Carried over as it is, and placed as a word.
    kept,
    /// Carried over beside a word, as punctuation is.
    sign,
    /// Of the glossary.
    term,
  };
  /// How the model gets to see it.
  enum class Form { spelt, standIn, omitted };

  /// In the segment's text.
  Span span;
  Role role = Role::plain;
  /// As the model can read it. Empty if it cannot.
  std::string reading;
  /// Whether white space, or a mark, lies between it and the word before.
  bool followsSpace = false;
  bool followsMark = false;
  /// The marks that are written with it: a format's kept one, or several and the tags among them.
  std::span<const Mark> marks;
  /// The glossary's translation, if any.
  std::string_view translation;

  Form form = Form::spelt;
  /// In the text that the model gets.
  Span shown;
};

/// What holds for all sentences of a request.
struct ProseSetup {
  const Alphabet& alphabet;
  /// Null if there is none.
  const Glossary* glossary = nullptr;
  /// Empty unless they are known.
  std::string sourceLanguage, targetLanguage;
};

/// With `keepsAmounts`, a currency sign and its number are kept.
std::vector<SourceWord> sourceWordsOf(const Slice& sentence, const ProseSetup& setup,
                                      bool keepsAmounts);

}  // namespace weft::nmt
