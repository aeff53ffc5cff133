#pragma once

#include "options/protected_files.h"
#include "store/unpacking.h"
#include "system/system.h"

namespace weft::nmt {

/// Writes the .npz or .bin that the option `to` names, and beside it what it needs to open by
/// itself. It is in Marian's form if that is the same model. `given` are the user's own options.
void writeModelFile(const ModelFile& model, const Options& given, Type type,
                    const Unpacker& unpacker, const ProtectedFiles& inputs);

}  // namespace weft::nmt
