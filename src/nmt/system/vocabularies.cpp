#include "system/vocabularies.h"

#include <fmt/format.h>

#include <algorithm>

#include "options/values.h"
#include "store/package.h"
#include "text/files.h"
#include "text/output.h"
#include "tokens/token_file.h"

namespace weft::nmt {
namespace {

const Vocabulary& sideOf(const Vocabularies& both, size_t side) {
  return side == 0 ? both.source : both.target;
}

/// Advice that names other vocabularies beside the model, if they have just the sizes of its
/// tables.
std::string adviceFor(const ModelFile& model) try {
  VocabularyFiles files = model.vocabularies;
  files.named = vocabulariesBeside(model.stored.origin);
  if (files.named.empty() || files.named == model.vocabularies.named) return {};
  const Vocabularies own = openVocabularies(files, model.description.text.layout);
  if (own.source.size() != own.source.rows() || own.target.size() != own.target.rows()) return {};
  return "; the vocabularies beside the model do fit, so give " + asFlag("vocabs", files.named);
} catch (const Error&) {
  return {};
}

/// Special tokens often have no rows, and a few added ones may lack them.
void requireRowsForText(const ModelFile& model, const Vocabulary& vocabulary) {
  size_t lacking = 0;
  for (Word word = vocabulary.rows(); word < vocabulary.size(); ++word)
    lacking += vocabulary.isSpecial(word) || vocabulary.token(word).empty() ? 0 : 1;
  if (10 * lacking <= vocabulary.rows()) return;
  throwError("the vocabulary {} does not fit the model: it has {} tokens, and the model {}",
             model.vocabularies.pair()[0], vocabulary.size(), vocabulary.rows());
}

}  // namespace

Vocabularies openVocabularies(const VocabularyFiles& files, const TokenLayout& layout) {
  if (files.named.empty())
    throwError(
        "option 'vocabs' needs two files, the source's and the target's; none were found beside "
        "the model");
  const std::vector<std::string> paths = files.pair();
  const std::string segmenters[] = {segmenterBeside(paths[0], files.texts == 2),
                                    segmenterBeside(paths[1], false)};
  const auto open = [&](size_t side) {
    return Vocabulary(paths[side], {.rows = files.rows[side],
                                    .reversed = files.isReversed,
                                    .piecesIn = files.piecesIn,
                                    .piecesOut = files.piecesOut,
                                    .segmenter = segmenters[side],
                                    .layout = layout});
  };
  const Vocabulary source = open(0);
  const bool isShared =
      paths[0] == paths[1] && files.rows[0] == files.rows[1] && segmenters[0] == segmenters[1];
  return {source, isShared ? source : open(1), files};
}

Vocabularies openVocabulariesOf(const ModelFile& model) {
  if (model.stored.isFolder && model.vocabularies.named.empty())
    throwError(
        "{} has no tokenizer: no tokenizer.json, spiece.model, sentencepiece.bpe.model or "
        "vocab.json",
        model.stored.origin);
  const auto open = [&] {
    try {
      return openVocabularies(model.vocabularies, model.description.text.layout);
    } catch (const Error& error) {
      throw Error(error.what() + adviceFor(model));
    }
  };
  Vocabularies both = open();
  requireFit(model, both);
  return both;
}

// A table may rightly have more rows than its vocabulary, or fewer, but the usual cause is the
// wrong file, which gives fluent nonsense. So either the model or the user has to vouch for it.
void requireFit(const ModelFile& model, const Vocabularies& vocabularies) {
  if (model.description.hasSpareRows) return requireRowsForText(model, vocabularies.source);
  const std::vector<size_t> rows{vocabularies.source.rows(), vocabularies.target.rows()};
  const std::vector<size_t>& recorded = model.stored.vocabularies.sizes;
  for (size_t side = 0; side < 2; ++side) {
    const size_t size = sideOf(vocabularies, side).size();
    const size_t right = side < recorded.size() ? recorded[side] : rows[side];
    if (size == right) continue;
    std::string advice = adviceFor(model);
    if (advice.empty() && side >= recorded.size()) {
      if (model.statedRows[side] == rows[side]) continue;
      advice =
          fmt::format("; if the model was trained with this file, say so with --dim-vocabs {} {}",
                      rows[0], rows[1]);
    }
    throwError("the vocabulary {} does not fit the model: it has {} tokens, and the model{} {}{}",
               model.vocabularies.pair()[side], size, side < recorded.size() ? "'s had" : "", right,
               advice);
  }
}

void requireSameTokens(const ModelFile& model, const Vocabularies& vocabularies) {
  for (size_t side = 0; side < 2 && model.stored.isFolder && !model.vocabularies.piecesIn; ++side) {
    if (sideOf(vocabularies, side).lacksSegmenter())
      throwError(
          "{} lacks the SentencePiece model that cuts its text, {}.spm or sentencepiece.bpe.model",
          model.stored.origin, side == 0 ? "source" : "target");
  }
  if (model.vocabularies.ignoresRecord) return;
  const std::vector<uint32_t>& recorded = model.stored.vocabularies.checksums;
  for (size_t side = model.architecture.texts == 1 ? 1 : 0;
       side < std::min<size_t>(recorded.size(), 2); ++side) {
    if (sideOf(vocabularies, side).checksum() == recorded[side]) continue;
    throwError(
        "the vocabulary {} does not fit the model: it is not the one that the model was trained "
        "with, as its tokens or their order differ",
        model.vocabularies.pair()[side]);
  }
}

std::vector<std::string> copyVocabularies(std::vector<std::string> files,
                                          const std::function<bool(const std::string&)>& isCopied,
                                          const std::filesystem::path& folder, bool writes) {
  FileSet copies;
  const bool clash = files[0] != files[1] && std::filesystem::path(files[0]).filename() ==
                                                 std::filesystem::path(files[1]).filename();
  for (const size_t side : {0, 1}) {
    const std::filesystem::path file = files[side];
    files[side] = absolute(file);
    if (!isCopied(file)) continue;
    if (side == 0) copies = tokenizerFilesBeside(file);
    if (const std::string pieces = segmenterBeside(file, side == 0);
        !pieces.empty() && !pieces.ends_with(".model"))
      copies[side == 0 ? "source.spm" : "target.spm"] = sentencePieceBytes(pieces);
    const std::string name = (clash && side == 1 ? "target." : "") + file.filename().string();
    copies[name] = readBytes(file);
    files[side] = folder / name;
  }
  if (!writes || copies.empty()) return files;

  if (is_symlink(folder)) remove(folder);
  create_directory(folder);
  // What an earlier model of this name has left would change how these are read.
  for (const char* name : kTokenizerFiles) {
    if (!copies.contains(name)) remove(folder / name);
  }
  for (const auto& [name, bytes] : copies) {
    const std::filesystem::path file = folder / name;
    if (!isRegularFile(file) || is_symlink(file) || readBytes(file) != bytes)
      writeSideFile(file, bytes);
  }
  return files;
}

Ptr<const Shortlist> openShortlist(ShortlistFile file, const Vocabularies& vocabularies,
                                   Unpacker& unpacker) {
  const std::vector<std::string> paths = vocabularies.files.pair();
  file.options.copiesSource = paths[0] == paths[1];
  return New<Shortlist>(unpacker.plain(file.path), vocabularies.source, vocabularies.target,
                        file.options);
}

}  // namespace weft::nmt
