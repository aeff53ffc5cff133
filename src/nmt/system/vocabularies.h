// A model's two vocabularies: opening them, checking that they are its own, and copying them.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "system/model_file.h"
#include "weft/nmt/shortlist.h"

namespace weft::nmt {

struct Vocabularies {
  VocabularyRecord record() const {
    return {{source.size(), target.size()}, {source.checksum(), target.checksum()}};
  }

  Vocabulary source, target;
};

/// What the option `vocabs` names.
Vocabularies openVocabularies(const Options& options, const TokenLayout& layout = {});
/// The same for a model, after checking that they fit it. `given` are the options before it changed
/// them.
Vocabularies openVocabulariesOf(const ModelFile& model, const Options& given);
void requireFit(const ModelFile& model, const Vocabularies& vocabularies, const Options& given);
/// Throws if the model has recorded other tokens, or if its folder lacks a part of its tokenizer.
void requireSameTokens(const ModelFile& model, const Vocabularies& vocabularies);

/// Copies into `folder` those of the two files that `isCopied` picks, with all that belongs to
/// them, and returns where the two are then. Unless it `writes`, another process has done the
/// copying.
std::vector<std::string> copyVocabularies(std::vector<std::string> files,
                                          const std::function<bool(const std::string&)>& isCopied,
                                          const std::filesystem::path& folder, bool writes = true);

/// What the option `shortlist` names, if anything.
Ptr<const Shortlist> openShortlist(const Options& options, const Vocabularies& vocabularies);

/// The source's and the target's entry of a list of files, or an Error. A language model's one file
/// serves as both.
std::vector<std::string> filePair(const Options& options, const std::string& name);
/// The two entries of `dim-vocabs`, 0 where there is none.
std::vector<size_t> tableRows(const Options& options);

}  // namespace weft::nmt
