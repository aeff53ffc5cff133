#pragma once

#include <string>

#include "system/system.h"

namespace weft::nmt {

/// Writes a new Hugging Face folder, whole or not at all. `options` are the model's, as `framing`
/// has left them, and `type` is float32, float16 or int8.
void writeFolder(const ModelFile& model, const Options& options, const Vocabularies& vocabularies,
                 const Framing& framing, Type type, const std::string& folder);

}  // namespace weft::nmt
