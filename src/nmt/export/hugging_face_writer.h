#pragma once

#include <string>

#include "model/model_file.h"

namespace weft::nmt {

/// Writes a new folder, whole or not at all. `options` have the model's architecture and
/// vocabularies.
void writeHuggingFaceModel(const ModelFile& model, const Options& options,
                           const std::string& folder);

}  // namespace weft::nmt
