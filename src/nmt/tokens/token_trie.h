#pragma once

#include <cstdint>
#include <string_view>

#include "text/characters.h"
#include "tokens/pair_table.h"
#include "weft/error.h"

namespace weft::nmt {

/// Finds the tokens that start at a place in a text, a character at a time.
class TokenTrie {
 public:
  explicit TokenTrie(size_t expectedTokens = 0) : edges_(expectedTokens) {}

  /// A token that comes again takes the new value. An empty one is left out.
  void add(std::string_view token, uint32_t value) {
    if (token.size() > kLongestToken) throwError("a token has more than {} bytes", kLongestToken);
    if (edges_.size() + token.size() > kMostEdges) throwError("the tokens are too long in all");
    uint32_t node = 0;
    for (size_t at = 0; at < token.size();) {
      Edge& edge = edges_.at(node, nextCharacter(token, at));
      if (at == token.size()) {
        edge.value = value;
      } else if (edge.node == 0) {
        edge.node = ++nodes_;
      }
      node = edge.node;
    }
  }

  /// Calls `take(end, value)` for each token at `at`, the shortest first.
  template <class Take>
  void forEachAt(std::string_view text, size_t at, const Take& take) const {
    for (uint32_t node = 0; at < text.size();) {
      const Edge* edge = edges_.find(node, nextCharacter(text, at));
      if (!edge) return;
      if (edge->value != kNoValue) take(at, edge->value);
      node = edge->node;
      if (node == 0) return;
    }
  }

 private:
  // The first limit bounds the work at each place of a text, and the second the memory.
  static constexpr size_t kLongestToken = 1024;
  static constexpr size_t kMostEdges = size_t{1} << 24;
  static constexpr uint32_t kNoValue = UINT32_MAX;
  struct Edge {
    uint32_t node = 0;  // 0 if no token goes on from here
    uint32_t value = kNoValue;
  };

  PairTable<Edge> edges_;
  uint32_t nodes_ = 0;
};

}  // namespace weft::nmt
