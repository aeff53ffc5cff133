#pragma once

#include <string>
#include <vector>

#include "weft/nmt/term.h"

namespace weft::nmt {

/// The terms of a TSV or CSV file, each once and in their order. They are in its first two columns,
/// unless a header calls others `source` and `target`.
std::vector<Term> readGlossary(const std::string& file);

}  // namespace weft::nmt
