#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>

namespace weft::nmt {

/// What a language's words say about a full stop beside them.
class SentenceRules {
 public:
  enum Class : uint8_t {
    /// Abbreviations that never end a sentence, such as `Dr`.
    title = 1,
    /// Those that go before a number, such as `Fig`.
    counter = 2,
    /// Those that often end one, such as `etc`.
    closing = 4,
    /// After an initial, these words show that a sentence starts.
    starter = 8,
    /// These go on after a closing abbreviation or an ordinal, as months do.
    sequel = 16,
    /// After these, a letter is no initial: `plan B`.
    label = 32,
    /// After these, a number with a full stop is an ordinal: `am 3. Tag`.
    article = 64,
  };

  /// By an ISO 639-1 code. For none, and for one without lists of its own, all lists hold.
  static const SentenceRules& of(std::string_view language);

  /// Its classes as it is spelt, or if it `ignoresCase`, in any spelling.
  unsigned classesOf(std::string_view word, bool ignoresCase) const;

 private:
  std::unordered_map<std::string, uint8_t> spelt_, folded_;
};

}  // namespace weft::nmt
