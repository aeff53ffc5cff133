#pragma once

#include <string>
#include <vector>

#include "options/parsed/translation.h"
#include "weft/nmt/translator.h"

namespace weft::nmt {

/// What `weft translate` prints for the translations of a line, which `number` counts from 0.
void appendOutput(std::string& output, const TranslationOptions& options, size_t number,
                  std::string_view line, const std::vector<Translation>& translations);

}  // namespace weft::nmt
