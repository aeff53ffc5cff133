// The configs for decoding that lie in a model's folder.
#pragma once

#include <filesystem>
#include <string>

#include "options/flags.h"

namespace weft::nmt {

/// The model, the vocabularies, the architecture, the search and the precision of a config. Its
/// paths start from its folder, and those of a download must stay in there.
Settings settingsOfConfig(const std::filesystem::path& file, bool isDownload);
/// The last names of a YAML file's `models`. Nothing for any other file.
std::vector<std::string> modelsNamedIn(const std::filesystem::path& file);

}  // namespace weft::nmt
