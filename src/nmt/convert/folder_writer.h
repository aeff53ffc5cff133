#pragma once

#include <string>

#include "system/system.h"

namespace weft::nmt {

/// Writes a new Hugging Face folder, whole or not at all. `type` is float32, float16 or int8.
void writeFolder(const ModelFile& model, const Vocabularies& vocabularies, Type type,
                 const std::string& folder);

}  // namespace weft::nmt
