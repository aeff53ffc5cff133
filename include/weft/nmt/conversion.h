#pragma once

#include "weft/nmt/options.h"

namespace weft::nmt {

/// `weft convert`: writes the model `from` as an .npz, a .bin or, for any other `to`, a Hugging
/// Face folder, with the settings that it carries. With the `format` `firefox` that folder is a
/// Firefox release, and the quality that it loses is printed. With `dump-shortlist` it writes a
/// text shortlist in the binary format.
void convertModel(const Options& options);

/// `weft inspect`: writes a model's architecture and tensors to `output`. It then throws if the
/// model, its vocabularies and its shortlist do not fit together.
void inspectModel(const Options& options);

}  // namespace weft::nmt
