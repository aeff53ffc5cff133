#pragma once

#include <string>

#include "system/system.h"

namespace weft::nmt {

/// Writes a new Hugging Face folder, whole or not at all.
void writeFolder(const ModelFile& model, const std::string& folder);

}  // namespace weft::nmt
