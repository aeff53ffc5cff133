// From the model that a user names to the files and settings that it stands for.
#pragma once

#include <string>

#include "store/unpacking.h"
#include "weft/nmt/options.h"

namespace weft::nmt {

/// `options` in which each model is a plain file or a Hugging Face folder, and the vocabularies and
/// the shortlist are plain files. What the first model's folder brings fills the options not given.
Options resolveModels(Options options, Unpacker& unpacker);

/// Whether the file is part of that folder, and not a link that leads out of it. The links of
/// Hugging Face's cache count as part.
bool belongsTo(const std::string& file, const std::string& folder);

/// The SentencePiece model that lies beside a vocabulary to cut that side's text, or nothing.
std::string segmenterBeside(const std::string& vocabulary, bool isSource);

/// What else Hugging Face's tokenizer and search read, of what belongs to a vocabulary's
/// folder.
std::vector<std::string> tokenizerFilesBeside(const std::string& vocabulary);

}  // namespace weft::nmt
