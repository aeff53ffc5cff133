// What the headings of a table's columns stand for.
#pragma once

#include <string>

namespace weft::nmt {

/// The code of the language that `de`, `pt-BR`, `German` or `Deutsch` stands for, or nothing.
std::string languageOfHeading(const std::string& heading);

/// Such as `Source text` and `Translation`.
bool isSourceHeading(const std::string& heading);
bool isTargetHeading(const std::string& heading);

}  // namespace weft::nmt
