#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tokens/json/growth.h"
#include "tokens/json/setting.h"

namespace weft::nmt::json_tokens {

/// The normalizer Precompiled: SentencePiece's rules, applied as `tokenizers` applies them.
/// SentencePiece takes the longest rule at each place. `tokenizers` replaces a whole grapheme of up
/// to five bytes by the shortest rule that starts it, and looks up other characters one by one.
class CharacterMap {
 public:
  /// From Base64 of the trie's size, a double-array trie, and replacements that each end in NUL.
  explicit CharacterMap(const Setting& setting);

  std::string apply(std::string_view text, GrowthLimit limit) const;

 private:
  /// The replacement of the shortest rule that starts the text, or null.
  const char* find(std::string_view text) const;

  std::vector<uint32_t> units_;
  std::string replacements_;
};

}  // namespace weft::nmt::json_tokens
