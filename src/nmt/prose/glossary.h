#pragma once

#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "weft/nmt/span.h"
#include "weft/nmt/term.h"

namespace weft::nmt {

/// Finds terms in a text, on word boundaries and whatever their case.
class Glossary {
 public:
  struct Match {
    Span span;
    const Term* term;
  };

  /// The terms of `base` count too, unless one of these matches the same words.
  explicit Glossary(std::vector<Term> terms, std::shared_ptr<const Glossary> base = nullptr);

  /// In the order of the text. Of two that overlap, the longer wins. A term is a run of `words`
  /// with nothing but white space between them.
  std::vector<Match> find(std::string_view text, std::span<const Span> words) const;

 private:
  void addMatches(std::string_view text, std::span<const Span> words,
                  std::vector<Match>& found) const;

  std::vector<Term> terms_;
  std::shared_ptr<const Glossary> base_;
  /// The terms with each key. The keys of their first words have an empty entry.
  std::unordered_map<std::string, std::vector<size_t>> byKey_;
};

}  // namespace weft::nmt
