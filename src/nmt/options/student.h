// A student's shapes, and the defaults of its training. The user's options outrank both.
#pragma once

#include <cstdint>
#include <string_view>

#include "weft/nmt/options.h"

namespace weft::nmt {

/// Options of `train`, with the architecture of Firefox's `tiny`, `base-memory` or `base` models.
Options withStudentShape(Options options, std::string_view shape, bool sharesVocabulary);

/// The same, with the settings that suit a corpus of so many source tokens and a team of that size.
Options withStudentRecipe(Options options, uint64_t tokens, size_t workers);

}  // namespace weft::nmt
