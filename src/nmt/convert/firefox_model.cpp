#include "convert/firefox_model.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "convert/firefox_engine.h"
#include "store/tensors.h"
#include "system/settings.h"
#include "tokens/token_file.h"
#include "weft/firefox_items.h"

namespace weft::nmt {
namespace {

/// Adds control pieces, which no text is cut into. A protocol buffer's list may go on at its end.
std::string withPiecesAdded(std::string model, size_t count) {
  const auto field = [](std::string_view bytes) {  // number 1, with a length of one byte
    return fmt::format("\n{}{}", static_cast<char>(bytes.size()), bytes);
  };
  constexpr const char* kControlType = "\x18\x03";
  for (size_t i = 0; i < count; ++i)
    model += field(field(fmt::format("<weft-filler-{}>", i)) + kControlType);
  return model;
}

void requirePlainText(const ModelFile& model, const Vocabularies& vocabularies) {
  for (const std::string& file : vocabularies.files.pair()) {
    if (formatOf(file) != VocabularyFormat::sentencePiece)
      throwError("its vocabulary is {}, and Firefox needs a SentencePiece model's own ids", file);
  }
  for (const Vocabulary* side : {&vocabularies.source, &vocabularies.target}) {
    if (side->rows() < side->size())
      throwError("it has embeddings for only {} of its {} pieces", side->rows(), side->size());
  }
  const Framing framing(model.description.text, vocabularies.source, vocabularies.target,
                        LanguageOptions(model.options));
  if (const std::string added = framing.sourceOf("text").added; !added.empty())
    throwError("it needs '{}' before each sentence, which Firefox does not add", added);
}

void requireFinite(const io::Item& item) {
  const std::span values(reinterpret_cast<const float*>(item.data()),
                         item.shape.elements<size_t>());
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
    throwError("its {} has values that are not finite", item.name);
}

}  // namespace

FirefoxModel FirefoxModel::of(const ModelFile& model, const std::string& name) try {
  if (model.stored.hasConfig())
    throwError(
        "it is one of Hugging Face's, and Firefox runs only Marian's Transformers; weft distil "
        "makes a student of it that Firefox runs");
  if (model.stored.find({"Wpos"}))
    throwError("it has learned positions, and Firefox has sinusoids");
  FirefoxModel own{FirefoxShape(model.options), openVocabulariesOf(model)};
  requireSameTokens(model, own.vocabularies);
  requirePlainText(model, own.vocabularies);

  const Vocabulary* sides[] = {&own.vocabularies.source, &own.vocabularies.target};
  for (const size_t side : {0, 1}) {
    constexpr size_t kColumnsInTile = 8;
    const size_t size = sides[side]->size();
    own.rows.push_back((size + kColumnsInTile - 1) / kColumnsInTile * kColumnsInTile);
    own.pieces.push_back(withPiecesAdded(sentencePieceBytes(own.vocabularies.files.pair()[side]),
                                         own.rows[side] - size));
  }
  if (own.shape.sourceTable == own.shape.targetTable && own.rows[0] != own.rows[1])
    throwError("its one table of embeddings serves vocabularies of two sizes");
  for (io::LazyItem item : model.description.parameters) {
    constexpr float kNeverChosen = -1e4f;
    const size_t side = item.name == "encoder_Wemb" ? 0 : 1;
    const auto size = static_cast<int>(sides[side]->size());
    const auto rows = static_cast<int>(own.rows[side]);
    if (item.name.ends_with("Wemb")) item = resized(item, {rows, own.shape.width});
    if (item.name == model.description.lexicon.bias)
      item = resized(resized(item, {1, size}), {1, rows}, kNeverChosen);
    requireFinite(own.parameters.emplace_back(floatsOf(item)));
  }
  own.architecture = architectureConfig(Options(model.options)
                                            .set("dim-vocabs", {std::to_string(own.rows[0]),
                                                                std::to_string(own.rows[1])})) +
                     "version: weft " + version();
  return own;
} catch (const Error& error) {
  throwError("{} cannot become a Firefox model: {}", name, error.what());
}

void FirefoxModel::save(const std::string& file,
                        const std::map<std::string, float>& multipliers) const {
  std::vector<io::Item> items = parameters;
  for (io::Item& item : items) {
    if (multipliers.contains(item.name) && !item.name.ends_with("Wemb"))
      item.convert(Type::intgemm8);
  }
  for (const auto& [matrix, multiplier] : multipliers) {
    items.push_back(io::fromVector(std::vector{multiplier}, matrix + kMultiplierSuffix));
    // Some versions of the engine have no name for the matrix of the output layer.
    if (matrix == "Wemb")
      items.push_back(
          io::fromVector(std::vector{multiplier}, std::string("none") + kMultiplierSuffix));
  }
  std::ranges::sort(items, {}, &io::Item::name);
  io::addMetaToItems(architecture, "special:model.yml", items);
  io::saveFirefoxItems(file, std::move(items));
}

}  // namespace weft::nmt
