// The languages that documents declare.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "documents/spliced_document.h"

namespace weft::nmt {

/// `pt` for `pt-BR`, `PT_br` and `por`.
std::string primaryLanguageOf(std::string_view tag);

/// Throws unless translations into `wanted` can join those that the document has, whose language it
/// declares at `place`. Either tag may be empty.
void requireSameLanguage(SplicedDocument& document, size_t place, std::string_view declared,
                         std::string_view wanted);

/// Finds the language of a document whose root declares none: that of most of its texts.
class LanguageTally {
 public:
  /// Counts a text. The language is a primary one, or empty if none is declared.
  void add(const std::string& language) {
    --ranks_.try_emplace(language, 0, ranks_.size()).first->second.first;
  }
  /// Of two that are as common, the one that came first.
  std::string commonest() const;

 private:
  /// The negated count, and the order of coming.
  std::map<std::string, std::pair<std::ptrdiff_t, size_t>> ranks_;
};

}  // namespace weft::nmt
