// The parts of Marian's output lines.
#pragma once

#include <string>
#include <vector>

#include "options/parsed/translation.h"

namespace weft::nmt {

constexpr std::string_view kFieldSeparator = " ||| ";

/// What follows a line's text or score.
std::string formatFields(const ExtraFields& wanted, const Alignment& alignment,
                         const std::vector<float>& wordScores);

}  // namespace weft::nmt
