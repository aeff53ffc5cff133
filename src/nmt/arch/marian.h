// Marian's names and options, for the architectures that share them.
#pragma once

#include "arch/architecture.h"
#include "weft/nn/transformer.h"

namespace weft::nmt {

/// With the lexicon and the parameters, but no model. `outputName` starts the names of the output
/// layer's parameters.
ModelDescription describeMarianTables(const StoredModel& stored, const Options& options,
                                      const std::string& outputName);
/// The stack `encoder` or `decoder` of the options.
nn::TransformerConfig marianStack(const Options& options, const std::string& side);

}  // namespace weft::nmt
