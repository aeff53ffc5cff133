// Options hold their values as text, in one spelling.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "options/flags.h"

namespace weft::nmt {

/// Empty unless the whole text is a finite number.
std::optional<double> parseNumber(std::string_view text);

std::optional<bool> parseBoolean(std::string text);

/// `values` with booleans and numbers respelt, or an Error that says what the flag takes.
std::vector<std::string> checkedValues(const Flag& flag, std::vector<std::string> values);

/// `--name value ...`, quoted for the shell, to stand in a message.
std::string asFlag(const std::string& name, const std::vector<std::string>& values);

}  // namespace weft::nmt
