// From the model that a user names to the files and settings that it stands for.
#pragma once

#include <string>

#include "options/flags.h"
#include "store/tokenizer_names.h"
#include "store/unpacking.h"
#include "text/files.h"
#include "weft/nmt/options.h"

namespace weft::nmt {

struct ResolvedModels {
  /// Each is a plain file or a Hugging Face folder.
  std::vector<std::string> files;
  /// Those that were given, which inherit what an adapter carries, and then what the first model's
  /// folder or config says. If the model is an adapter, they name it and its base apart.
  Options options;
};

ResolvedModels resolveModels(const Options& given, Unpacker& unpacker);

/// Has the options inherit the settings. An Error names their `origin`.
void inheritAll(Options& options, const Settings& settings, const std::string& origin);
/// Inherits only the settings that a model may carry, so that a file can set no other option.
void inheritCarried(Options& options, Settings settings, const std::string& origin);

/// Throws if there is no such file or folder, and says how to fetch what may be a name on the hub.
void requireModel(const std::string& path);
/// The two that the names of the files beside a model leave no doubt about, or nothing.
std::vector<std::string> vocabulariesBeside(const std::string& model);

/// Those that a model file of that name gets unless the user names any.
std::vector<std::string> vocabulariesOfFile(const std::string& model);

/// Whether the file came with the model that a user has named. What its folder only points to is
/// not its own to hand out.
bool isPartOfModel(const std::string& file, const std::string& model, const Unpacker& unpacker);
/// Whether the file is part of that folder, and not a link that leads out of it. The links of
/// Hugging Face's cache count as part.
bool belongsTo(const std::string& file, const std::string& folder);

/// The SentencePiece model that lies beside a vocabulary to cut that side's text, or nothing.
std::string segmenterBeside(const std::string& vocabulary, bool isSource);

/// Those of `kTokenizerFiles` that belong to the folder of a vocabulary of Hugging Face's.
FileSet tokenizerFilesBeside(const std::string& vocabulary);

}  // namespace weft::nmt
