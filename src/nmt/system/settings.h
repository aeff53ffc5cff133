// The settings that a model brings with it, and hands on to what is made of it.
//
// Flags outrank the folder's config, which outranks what the model carries, which outranks the
// defaults of its kind.
#pragma once

#include <string>
#include <vector>

#include "arch/architecture.h"

namespace weft::nmt {

/// Gives the options what the model carries, and then the defaults of its kind.
void inheritSettings(Options& options, const StoredModel& stored, const TextForm& form);
/// What the user or a base model has chosen. With `hasLostItsKind`, the defaults of that kind too.
Settings carriedSettings(const Options& options, bool hasLostItsKind = false);

/// The text of MODEL.decoder.yml, which Marian reads too.
std::string decoderConfig(const Settings& carried, const std::string& model,
                          const std::vector<std::string>& vocabularies,
                          std::vector<std::string> shortlist = {});

}  // namespace weft::nmt
