// A model's two vocabularies: opening them, checking that they are its own, and copying them.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "store/unpacking.h"
#include "system/model_file.h"

namespace weft::nmt {

struct Vocabularies {
  VocabularyRecord record() const {
    return {{source.size(), target.size()}, {source.checksum(), target.checksum()}};
  }

  Vocabulary source, target;
  VocabularyFiles files;
};

Vocabularies openVocabularies(const VocabularyFiles& files, const TokenLayout& layout = {});
/// A model's own, after checking their sizes.
Vocabularies openVocabulariesOf(const ModelFile& model);
/// Throws unless the model or the user vouches for their sizes.
void requireFit(const ModelFile& model, const Vocabularies& vocabularies);
/// Throws if the model has recorded other tokens, or if its folder lacks a part of its tokenizer.
void requireSameTokens(const ModelFile& model, const Vocabularies& vocabularies);

/// Copies into `folder` those of the two files that `isCopied` picks, with all that belongs to
/// them, and returns where the two are then. Unless it `writes`, another process has done the
/// copying.
std::vector<std::string> copyVocabularies(std::vector<std::string> files,
                                          const std::function<bool(const std::string&)>& isCopied,
                                          const std::filesystem::path& folder, bool writes = true);

Ptr<const Shortlist> openShortlist(ShortlistFile file, const Vocabularies& vocabularies,
                                   Unpacker& unpacker);

}  // namespace weft::nmt
