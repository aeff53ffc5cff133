#pragma once

#include "options/parsed/conversion.h"
#include "options/protected_files.h"
#include "store/unpacking.h"
#include "system/system.h"

namespace weft::nmt {

/// Writes an .npz or a .bin, and beside it what it needs to open by itself. It is in Marian's form
/// if that is the same model.
void writeModelFile(const ModelFile& model, const ConversionOptions& conversion, Unpacker& unpacker,
                    const ProtectedFiles& inputs);

}  // namespace weft::nmt
