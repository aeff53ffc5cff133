#pragma once

#include <string>
#include <string_view>

namespace weft::nmt {

/// What a catalogue's entries ask of its header.
struct PoPlurals {
  bool areUsed = false;
  bool areTranslated = false;
};

/// The header for UTF-8 translations into a language, which is a BCP 47 tag or empty.
std::string updatedPoHeader(std::string header, const std::string& language, PoPlurals plurals);

/// Empty if it declares none.
std::string_view poLanguageIn(std::string_view header);

/// The value of `nplurals`, or 0 if there is none.
size_t pluralFormsIn(std::string_view header);

}  // namespace weft::nmt
