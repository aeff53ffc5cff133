#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "catalogue.h"

namespace weft::server {

struct Guess {
  /// The server's own code, if it has the language.
  std::string code;
  /// From 0 to 100: the language's share of the text, halved if the text leaves doubt.
  int confidence = 0;
  std::optional<size_t> language;
};

/// The language that a text is translated from.
struct Source {
  size_t language;
  int confidence = 0;
};

/// Tells a text's language with CLD2.
class Detector {
 public:
  explicit Detector(const Catalogue& catalogue);

  /// The likeliest first, if any. Where the text leaves doubt, the server's languages are favoured.
  std::vector<Guess> guesses(std::string_view text) const;
  /// For each text a language that leads to the target. One that leaves doubt gets that of all
  /// of them, its best guess, or the first model's. Throws for one that clearly has another
  /// language.
  std::vector<Source> sourcesOf(const std::vector<std::string>& texts, size_t target) const;
  /// That of its text, unless the line is clearly in another language that leads to the target.
  size_t sourceOfLine(std::string_view line, size_t sourceOfText, size_t target) const;

  /// No more of a text is read.
  static constexpr size_t kSampleBytes = 16 << 10;

 private:
  static bool isClear(const std::vector<Guess>& guesses);
  std::optional<Source> firstTranslated(const std::vector<Guess>& guesses, size_t target,
                                        int leastConfidence) const;
  Source clearSource(const std::vector<Guess>& guesses, size_t target) const;
  Source doubtfulSource(const std::vector<Guess>& own, const std::vector<Guess>& ofAll,
                        size_t target) const;

  const Catalogue& catalogue_;
  /// The server's source languages, if they are few, with commas between them.
  std::string hint_;
  /// Of all those.
  std::set<std::string> scripts_;
};

}  // namespace weft::server
