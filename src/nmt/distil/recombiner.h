#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace weft::nmt {

/// Makes new sentences of a text's own parts. A small text shows a student too little of what its
/// teacher knows, and the teacher can translate these as well as any.
class Recombiner {
 public:
  /// The sentences must outlast it.
  explicit Recombiner(const std::vector<std::string>& sentences);

  /// A sentence with the beginning or the end of another, and with a word that stands in the same
  /// surroundings elsewhere. It may be one of the text's own, or empty. Every run draws the same.
  std::string draw();

 private:
  /// A word or a mark, with the space before it.
  using Token = uint32_t;
  struct Place {
    uint32_t sentence, position;
  };

  static uint64_t keyOf(Token first, Token second) { return uint64_t{first} << 32 | second; }
  size_t drawBelow(size_t count) { return random_() % count; }
  /// Both leave the token at `kept` in the sentence. The first returns its new position.
  size_t exchangePart(std::vector<Token>& tokens, size_t kept);
  void exchangeWord(std::vector<Token>& tokens, size_t kept);

  std::vector<std::string_view> texts_;
  std::vector<std::vector<Token>> sentences_;
  std::vector<std::vector<Place>> placesOfToken_;
  /// Where each two tokens stand in a row, by the place of the second.
  std::unordered_map<uint64_t, std::vector<Place>> placesOfBigram_;
  /// The different tokens that stand between each two.
  std::unordered_map<uint64_t, std::vector<Token>> tokensBetween_;
  std::mt19937_64 random_;
};

}  // namespace weft::nmt
