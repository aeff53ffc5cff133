#pragma once

#include "log/log.h"
#include "model/system.h"

namespace weft::nmt {

/// Whether training goes on from the file `model`.
bool resumes(const Options& options);

/// Throws whatever the files and the architecture options would cause later.
void checkForTraining(const Options& options);

/// The model to resume, or a new one with any missing vocabularies learnt from the corpus.
System prepareSystem(const Options& options, uint64_t seed, Log& log);

}  // namespace weft::nmt
