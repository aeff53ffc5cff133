#include "export/hugging_face_writer.h"

#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "import/hugging_face.h"
#include "import/package.h"
#include "model/system.h"
#include "model/transformer_config.h"
#include "text/files.h"
#include "vocabulary/token_file.h"
#include "weft/inits.h"

namespace weft::nmt {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr int kExportedPositions = 512;

void requireMarianMtArchitecture(const Options& options, const TransformerTraits& traits) {
  const auto require = [&](const char* name, std::initializer_list<std::string_view> allowed) {
    auto value = options.get<std::string>(name);
    if (std::string_view(name).find("process") != std::string_view::npos) std::erase(value, 'd');
    if (std::ranges::find(allowed, value) == allowed.end())
      throwError("Hugging Face's MarianMT has no form for {} '{}'", name,
                 options.get<std::string>(name));
  };
  require("type", {"transformer"});
  require("transformer-decoder-autoreg", {"self-attention"});
  require("transformer-postprocess", {"an"});
  require("transformer-ffn-depth", {"2"});
  require("transformer-decoder-ffn-depth", {"0", "2"});
  for (const char* name :
       {"transformer-preprocess", "transformer-postprocess-emb", "transformer-postprocess-top"})
    require(name, {""});
  for (const char* name :
       {"right-left", "transformer-no-projection", "transformer-disable-position-embeddings"})
    require(name, {"false"});
  if (!options.getList<int>("transformer-tied-layers").empty() || traits.positionRows > 0)
    throwError("weft does not write tied layers or learned positions in Hugging Face's form");
}

// Transformers would make its own, with other frequencies than the model was trained with.
io::Item marianPositions(const Options& options) {
  const Ptr<ExpressionGraph> graph = createGraph(options, true);
  const Expr table = graph->constant({kExportedPositions, options.get<int>("dim-emb")},
                                     inits::sinusoidalPositionEmbeddings(0));
  graph->forward();
  io::Item item;
  table->val()->get(item, "");
  return item;
}

/// Each table of a Marian model gets one more row, of zeros, for `<pad>`.
std::vector<io::Item> exportedTensors(const StoredModel& model, const Options& options,
                                      const Lexicon& lexicon) {
  const int pads = model.huggingFaceConfig.empty() ? 1 : 0;
  std::vector<io::Item> items;
  for (const auto& [marian, huggingFace, isMatrix] :
       layerNames(options.get<int>("enc-depth"), options.get<int>("dec-depth"))) {
    const io::LazyItem& item = *model.find(marian);
    items.push_back(floatsOf(isMatrix ? transposed(item, huggingFace) : item));
    items.back().name = huggingFace;
    if (!isMatrix) items.back().shape = {item.shape.elements()};
  }
  const auto addTable = [&](const EmbeddingTable& table, const char* name) {
    items.emplace_back(withWords(floatsOf(*model.find(table.name)), table.words + pads, false))
        .name = name;
  };
  const bool tiesSides = lexicon.source.name == lexicon.target.name;
  const bool tiesOutput = lexicon.output.name == lexicon.target.name;
  if (tiesSides) addTable(lexicon.source, "model.shared.weight");
  if (!tiesSides || !tiesOutput) {
    addTable(lexicon.source, "model.encoder.embed_tokens.weight");
    addTable(lexicon.target, "model.decoder.embed_tokens.weight");
    addTable(lexicon.output, "lm_head.weight");
  }
  const io::Item bias = lexicon.bias.empty() ? io::fromVector(std::vector<float>(), "")
                                             : floatsOf(*model.find(lexicon.bias));
  io::Item& padded = items.emplace_back(withWords(bias, lexicon.target.words + pads, true));
  padded.name = "final_logits_bias";
  // So that `<pad>` takes no share of the softmax.
  if (pads > 0) reinterpret_cast<float*>(padded.bytes.data())[lexicon.target.words] = -1e4f;
  for (const std::string side : {"encoder", "decoder"}) {
    const io::LazyItem* own = model.find(side + "_Wpos");
    items.emplace_back(own ? floatsOf(*own) : marianPositions(options)).name =
        "model." + side + ".embed_positions.weight";
  }
  return items;
}

void writeTensors(const fs::path& folder, std::vector<io::Item> items) {
  io::addMetaToItems("pt", "special:format", items);
  io::saveItems(folder / "model.safetensors", items);
}

/// A fine-tuned model goes back into the folder that it came from.
void refillFolder(const fs::path& folder, const StoredModel& model, const Options& options) {
  const std::vector<std::string> vocabularies = filePair(options, "vocabs");
  const auto copy = [&](const std::string& file, const fs::path& name) {
    io::writeFile(folder / name, readBytes(file));
  };
  for (const std::string& file : tokenizerFilesBeside(vocabularies[0]))
    copy(file, fs::path(file).filename());
  copy(vocabularies[0], model.t5 ? "spiece.model" : "vocab.json");
  if (vocabularies[1] != vocabularies[0]) copy(vocabularies[1], "target_vocab.json");
  for (const size_t side : {0, 1}) {
    if (const std::string pieces = segmenterBeside(vocabularies[side], side == 0); !pieces.empty())
      io::writeFile(folder / (side == 0 ? "source.spm" : "target.spm"), sentencePieceBytes(pieces));
  }
  Json config = Json::parse(model.huggingFaceConfig);
  for (const char* key : {"dtype", "torch_dtype"}) {
    if (config.contains(key)) config[key] = "float32";
  }
  io::writeFile(folder / "config.json", config.dump(2) + '\n');
  writeTensors(folder,
               model.t5 ? floatsOf(model.parameters)
                        : exportedTensors(model, options, TransformerConfig(options, {}).lexicon));
}

Json exportedTokens(const Vocabulary& vocabulary) {
  Json ids = Json::object();
  for (Word word = 0; word < vocabulary.rows(); ++word) {
    const std::string& token = vocabulary.token(word);
    ids[token.empty() || token == "<pad>" ? formatMessage("<unused{}>", word) : token] = word;
  }
  ids["<pad>"] = vocabulary.rows();
  return ids;
}

void fillFolder(const fs::path& folder, const ModelFile& model, const Options& options) {
  const TransformerConfig config(options, {});
  const Lexicon& lexicon = config.lexicon;
  const auto write = [&](const char* name, const Json& json) {
    io::writeFile(folder / name, json.dump(2) + '\n');
  };

  const std::vector<std::string> files = filePair(options, "vocabs");
  for (const size_t side : {0, 1}) {
    const bool isOwn = formatOf(files[side]) == VocabularyFormat::sentencePiece;
    const std::string pieces = isOwn ? files[side] : segmenterBeside(files[side], side == 0);
    if (pieces.empty())
      throwError(
          "Hugging Face's tokenizer needs SentencePiece, but {} is a list of words with no "
          "source.spm and target.spm beside it",
          files[side]);
    io::writeFile(folder / (side == 0 ? "source.spm" : "target.spm"), sentencePieceBytes(pieces));
  }
  const Vocabulary target = openVocabulary(options, 1);
  const Json tokens[] = {exportedTokens(openVocabulary(options, 0)), exportedTokens(target)};
  const bool areSeparate = tokens[0] != tokens[1];
  write("vocab.json", tokens[0]);
  if (areSeparate) write("target_vocab.json", tokens[1]);
  write("tokenizer_config.json", {{"tokenizer_class", "MarianTokenizer"},
                                  {"separate_vocabs", areSeparate},
                                  {"model_max_length", kExportedPositions},
                                  {"eos_token", kEndToken},
                                  {"unk_token", kUnknownToken},
                                  {"pad_token", "<pad>"}});

  const int pad = lexicon.target.words;
  Json shared{{"decoder_start_token_id", pad},
              {"pad_token_id", pad},
              {"eos_token_id", target.endOfSentence()},
              {"forced_eos_token_id", target.endOfSentence()}};
  Json generation = shared;
  generation.update({{"num_beams", 4},
                     {"max_length", kExportedPositions},
                     {"bad_words_ids", Json::array({Json::array({pad})})}});
  write("generation_config.json", generation);
  shared.update(
      {{"model_type", "marian"},
       {"architectures", Json::array({"MarianMTModel"})},
       {"is_encoder_decoder", true},
       {"pad_token_id", std::min(lexicon.source.words, pad)},  // both tables must have that row
       {"vocab_size", lexicon.source.words + 1},
       {"decoder_vocab_size", pad + 1},
       {"share_encoder_decoder_embeddings", lexicon.source.name == lexicon.target.name},
       {"tie_word_embeddings", lexicon.output.name == lexicon.target.name},
       {"d_model", config.width},
       {"scale_embedding", true},
       {"max_position_embeddings", kExportedPositions},
       {"activation_function", options.get<std::string>("transformer-ffn-activation")}});
  for (const TransformerConfig::Side* side : {&config.encoder, &config.decoder}) {
    shared[side->name + "_layers"] = side->layers.size();
    shared[side->name + "_ffn_dim"] = side->ffnWidth;
    shared[side->name + "_attention_heads"] = config.heads;
  }
  write("config.json", shared);
  writeTensors(folder, exportedTensors(model.stored(), options, lexicon));
}

}  // namespace

void writeHuggingFaceModel(const ModelFile& model, const Options& options,
                           const std::string& folder) {
  const bool cameFromThere = !model.stored().huggingFaceConfig.empty();
  if (!cameFromThere) requireMarianMtArchitecture(options, model.stored().traits);
  const fs::path path =
      fs::path(folder).has_filename() ? fs::path(folder) : fs::path(folder).parent_path();
  if (fileExists(path) && !(fs::is_directory(path) && fs::is_empty(path)))
    throwError("cannot write {}: it exists; name a new folder", folder);
  try {
    // A folder inside the private one gets the usual permissions.
    const fs::path target = io::linkTarget(path);
    const auto hidden = io::Temporary::privateFolder(target.parent_path() / ".weft-");
    const std::string draft = hidden->path() + "/model";
    fs::create_directory(draft);
    cameFromThere ? refillFolder(draft, model.stored(), options)
                  : fillFolder(draft, model, options);
    fs::rename(draft, target);
  } catch (const std::exception& error) {
    throwError("cannot write {}: {}", folder, error.what());
  }
}

}  // namespace weft::nmt
