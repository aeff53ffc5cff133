#pragma once

#include "options/parsed/conversion.h"
#include "system/system.h"

namespace weft::nmt {

/// Writes a new folder with the files of a Firefox release, whole or not at all, and prints the
/// quality that they lose.
void writeFirefoxFolder(const ModelFile& model, const ConversionOptions& conversion,
                        Unpacker& unpacker);

}  // namespace weft::nmt
