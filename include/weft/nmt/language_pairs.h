#pragma once

#include <string>
#include <vector>

namespace weft::nmt {

/// A model translates each of the sources into each of the targets. The codes are those that
/// `source-lang` and `target-lang` take. A side is empty if the model does not name its languages.
struct LanguagePairs {
  bool operator==(const LanguagePairs&) const = default;

  std::vector<std::string> sources, targets;
  /// A language model can be asked for any language.
  bool takesAnyLanguage = false;
};

}  // namespace weft::nmt
