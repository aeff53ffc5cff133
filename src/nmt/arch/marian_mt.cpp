// Hugging Face's MarianMT: Marian's post-norm Transformer, with a token <pad> to start from and
// tables of positions. Its parameters have Marian's names, and it converts to and from that form.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "arch/hugging_face.h"
#include "arch/marian.h"
#include "model/transformer.h"
#include "store/tensors.h"
#include "tokens/tokenizer_files.h"

namespace weft::nmt {
namespace {

constexpr const char* kOutputMatrix = "decoder_ff_logit_out_Wt";
constexpr const char* kOutputBias = "decoder_ff_logit_out_b";
constexpr int kExportedPositions = 512;

/// Sines and then cosines, whose frequencies fall to 1/10000 in that many steps. Hugging Face takes
/// half the width for those, and Marian one less.
io::LazyItem sinusoids(const std::string& name, int rows, int width, int steps) {
  return {
      name, {rows, width}, Type::float32, [=] {
        std::vector<float> values;
        for (int position = 0; position < rows; ++position) {
          for (int i = 0; i < width; ++i) {
            const double angle = position * std::pow(10000, -1.0 * (i % ((width + 1) / 2)) / steps);
            values.push_back(static_cast<float>(2 * i < width ? std::sin(angle) : std::cos(angle)));
          }
        }
        io::Item table = io::fromVector(values, name);
        table.shape = {rows, width};
        return table;
      }};
}

nn::TransformerConfig marianMtStack(const JsonConfig& config, const std::string& side,
                                    const Options& options) {
  nn::TransformerConfig stack = fairseqStack(config, side, options);
  stack.positions = nn::TransformerConfig::Positions::frozen;
  stack.hasPyTorchLayout = false;
  stack.nameOf = [side, usual = marianStack(Options(Command::convert), side).nameOf](
                     const nn::WeightRole& role) {
    return role.part == nn::WeightRole::Part::positions ? side + "_Wpos" : usual(role);
  };
  return stack;
}

/// Calls `visit` with the name of each layer's parameter here and in a folder.
template <class Visitor>
void forEachName(const JsonConfig& config, const Visitor& visit) {
  const auto scratch = New<ExpressionGraph>(true);
  scratch->setDevice(CPU0);
  for (const std::string side : {"encoder", "decoder"}) {
    nn::TransformerConfig stack = marianMtStack(config, side, Options(Command::convert));
    stack.positions = nn::TransformerConfig::Positions::none;
    stack.nameOf = [&, own = stack.nameOf,
                    other = fairseqStack(config, side, Options(Command::convert)).nameOf](
                       const nn::WeightRole& role) {
      visit(own(role), other(role), !role.isBias && role.part != nn::WeightRole::Part::layerNorm);
      return own(role);
    };
    const nn::Transformer bound(scratch, stack);
  }
}

std::vector<io::LazyItem> marianMtParameters(const StoredModel& folder,
                                             std::vector<std::string>& warnings) {
  const JsonConfig& config = folder.config;
  ModelDescription found;
  findTables(folder, "model.", config.value<bool>("share_encoder_decoder_embeddings", true),
             config.value<bool>("tie_word_embeddings", true), found);
  warnings = found.warnings;
  std::vector<io::LazyItem>& items = found.parameters;
  for (io::LazyItem& table : items) {
    table.name = table.name == "lm_head.weight"            ? kOutputMatrix
                 : table.name == "model.shared.weight"     ? "Wemb"
                 : table.name.starts_with("model.encoder") ? "encoder_Wemb"
                                                           : "decoder_Wemb";
  }
  if (const io::LazyItem* bias = folder.find({"final_logits_bias"}))
    items.push_back(renamed(*bias, kOutputBias));
  forEachName(config, [&](const std::string& name, const std::string& inFolder, bool isMatrix) {
    const io::LazyItem& item = folder.tensor({inFolder});
    items.push_back(
        renamed(isMatrix ? transposed(item) : reshaped(item, {1, item.shape.elements()}), name));
  });
  for (const std::string side : {"encoder", "decoder"}) {
    const nn::TransformerConfig stack = fairseqStack(config, side, Options(Command::convert));
    const io::LazyItem* own = folder.find({"model." + side + ".embed_positions.weight"});
    items.push_back(
        own ? renamed(*own, side + "_Wpos")
            : sinusoids(side + "_Wpos", stack.positionRows, stack.width, stack.width / 2));
  }
  return items;
}

ModelDescription describeMarianMt(const StoredModel& stored, const Options& options) {
  const JsonConfig& config = stored.config;
  ModelDescription description;
  StoredModel own = stored;
  if (stored.isFolder) own.tensors = marianMtParameters(stored, description.warnings);
  const auto table = [&](std::initializer_list<std::string> names, const char* dropout) {
    const io::LazyItem& item = own.tensor(names);
    return EmbeddingTable{item.name, item.shape[0], config.count("d_model"),
                          options.command() == Command::train ? options.get<float>(dropout) : 0};
  };
  Lexicon& lexicon = description.lexicon;
  lexicon = {table({"encoder_Wemb", "Wemb"}, "dropout-src"),
             table({"decoder_Wemb", "Wemb"}, "dropout-trg"),
             table({kOutputMatrix, "decoder_Wemb", "Wemb"}, "dropout-trg"),
             own.find({kOutputBias}) ? kOutputBias : ""};
  lexicon.output.words = lexicon.target.words;
  if (config.value<bool>("scale_embedding", false))
    lexicon.scale = std::sqrt(static_cast<float>(lexicon.target.width));
  const nn::TransformerConfig decoder = marianMtStack(config, "decoder", options);
  description.model = createTransformer(
      {.lexicon = lexicon,
       .encoder = marianMtStack(config, "encoder", options),
       .decoder = decoder,
       .start = config.count("decoder_start_token_id", {}, 0, lexicon.target.words - 1),
       .alignmentLayer = decoder.layers - 1});
  description.parameters = std::move(own.tensors);
  const auto files = options.getList<std::string>("vocabs");
  const JsonConfig tokenizer = tokenizerConfigOf(files.empty() ? "" : files[0]);
  // Some configs have a list here, which names no single language.
  const auto declared = [&](const char* key) {
    return tokenizer.has(key) && tokenizer.json[key].is_string() ? tokenizer.value<std::string>(key)
                                                                 : "";
  };
  description.text.sourceLanguage = declared("source_lang");
  description.text.targetLanguage = declared("target_lang");
  return description;
}

std::vector<io::LazyItem> marianMtTensors(const StoredModel& stored,
                                          const ModelDescription& description) {
  const StoredModel own{.origin = stored.origin, .tensors = description.parameters};
  const Lexicon& lexicon = description.lexicon;
  std::vector<io::LazyItem> items;
  const auto add = [&](const std::string& name, const std::string& inFolder) {
    if (own.find({name})) items.push_back(renamed(own.tensor({name}), inFolder));
  };
  forEachName(
      stored.config, [&](const std::string& name, const std::string& inFolder, bool isMatrix) {
        const io::LazyItem& item = own.tensor({name});
        items.push_back(renamed(
            isMatrix ? transposed(item) : reshaped(item, {item.shape.elements()}), inFolder));
      });
  add("Wemb", "model.shared.weight");
  if (lexicon.source.name != "Wemb" || lexicon.output.name != "Wemb" ||
      !stored.config.value<bool>("tie_word_embeddings", true)) {
    add(lexicon.source.name, "model.encoder.embed_tokens.weight");
    add(lexicon.target.name, "model.decoder.embed_tokens.weight");
    add(lexicon.output.name, "lm_head.weight");
  }
  add(kOutputBias, "final_logits_bias");
  add("encoder_Wpos", "model.encoder.embed_positions.weight");
  add("decoder_Wpos", "model.decoder.embed_positions.weight");
  return items;
}

/// With that many more words, or fewer, in the tables and the output's bias.
std::vector<io::LazyItem> withMoreWords(std::vector<io::LazyItem> items, int words) {
  constexpr float kNoShareOfSoftmax = -1e4f;
  for (io::LazyItem& item : items) {
    const Shape shape = item.shape;
    if (item.name == kOutputBias) item = resized(item, {1, shape[1] + words}, kNoShareOfSoftmax);
    if (item.name.ends_with("Wemb") || item.name == kOutputMatrix)
      item = resized(item, {shape[0] + words, shape[1]});
  }
  return items;
}

bool areNear(const io::LazyItem& a, const io::LazyItem& b) {
  const std::vector<io::Item> both = floatsOf({a, b});
  const auto valuesOf = [](const io::Item& item) {
    return std::span(reinterpret_cast<const float*>(item.data()), item.shape.elements<size_t>());
  };
  // Positions are often stored in 16 bits.
  return std::ranges::equal(valuesOf(both[0]), valuesOf(both[1]),
                            [](float x, float y) { return std::abs(x - y) < 1e-2f; });
}

// A model that came from Marian starts from zeros, as its last token, and has sinusoids. It also
// has an output bias, which Transformers leaves at 0 in the models that it makes. Those have learnt
// other frequencies than Marian's, so Marian would run them as another model.
std::vector<io::LazyItem> marianMtToMarian(const StoredModel& stored,
                                           const ModelDescription& description, Options& options) {
  const JsonConfig& config = stored.config;
  const Lexicon& lexicon = description.lexicon;
  const StoredModel own{.origin = stored.origin, .tensors = description.parameters};
  const auto activation = config.value<std::string>("activation_function", "gelu");
  const int width = lexicon.target.width;
  const io::Item table = floatsOf(own.tensor({lexicon.target.name}));
  const auto* end = reinterpret_cast<const float*>(table.data() + table.size());
  const auto isSinusoids = [&](const io::LazyItem& item) {
    return areNear(item, sinusoids("", item.shape[0], width, width / 2)) ||
           areNear(item, sinusoids("", item.shape[0], width, width / 2 - 1));
  };
  const auto isZeros = [](const io::LazyItem& item) {
    const io::Item floats = floatsOf(item);
    return std::all_of(floats.data(), floats.data() + floats.size(), [](char c) { return c == 0; });
  };
  if (lexicon.scale == 1 || lexicon.bias.empty() || isZeros(own.tensor({kOutputBias})) ||
      config.count("decoder_start_token_id", {}, 0) != lexicon.target.words - 1 ||
      std::any_of(end - width, end, [](float x) { return x != 0; }) ||
      activation.starts_with("gelu_") ||
      config.count("encoder_attention_heads") != config.count("decoder_attention_heads") ||
      !isSinusoids(own.tensor({"encoder_Wpos"})) || !isSinusoids(own.tensor({"decoder_Wpos"})))
    return {};

  for (const auto& [flag, key] : {std::pair("dim-emb", "d_model"),
                                  {"enc-depth", "encoder_layers"},
                                  {"dec-depth", "decoder_layers"},
                                  {"transformer-heads", "encoder_attention_heads"},
                                  {"transformer-dim-ffn", "encoder_ffn_dim"},
                                  {"transformer-decoder-dim-ffn", "decoder_ffn_dim"}})
    options.set(flag, config.count(key));
  options.set("transformer-ffn-activation", activation == "silu" ? "swish" : activation)
      .set("tied-embeddings-src", lexicon.source.name == lexicon.target.name)
      .set("tied-embeddings", lexicon.output.name == lexicon.target.name)
      .set("tied-embeddings-all", lexicon.output.name == lexicon.source.name)
      .set("dim-vocabs",
           {std::to_string(lexicon.source.words - 1), std::to_string(lexicon.target.words - 1)});
  std::vector<io::LazyItem> items = withMoreWords(own.tensors, -1);
  std::erase_if(items, [](const io::LazyItem& item) { return item.name.ends_with("_Wpos"); });
  return items;
}

void requireMarianMtForm(const StoredModel& stored, const Options& options) {
  const auto require = [&](const std::string& name,
                           std::initializer_list<std::string_view> allowed) {
    auto value = options.get<std::string>(name);
    if (name.find("process") != std::string::npos) std::erase(value, 'd');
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
  if (!options.getList<int>("transformer-tied-layers").empty() || stored.find({"Wpos"}))
    throwError("weft does not write tied layers or learned positions in Hugging Face's form");
}

Json tokensWithPad(const Vocabulary& vocabulary) {
  Json ids = Json::object();
  for (Word word = 0; word < vocabulary.rows(); ++word) {
    const std::string& token = vocabulary.token(word);
    ids[token.empty() || token == "<pad>" ? fmt::format("<unused{}>", word) : token] = word;
  }
  ids["<pad>"] = vocabulary.rows();
  return ids;
}

FileSet marianMtFromMarian(StoredModel& stored, const Options& options, const Vocabulary& source,
                           const Vocabulary& target) {
  requireMarianMtForm(stored, options);
  const ModelDescription marian = describeMarianTables(stored, options, "decoder_ff_logit_out");
  const Lexicon& lexicon = marian.lexicon;
  const int pad = lexicon.target.words;
  const int width = lexicon.target.width;
  stored.tensors = marian.parameters;
  if (lexicon.bias.empty())
    stored.tensors.push_back(resized(sinusoids(kOutputBias, 0, width, 1), {1, pad}));
  stored.tensors = withMoreWords(stored.tensors, 1);

  Json& config = stored.config.json;
  config = {{"decoder_start_token_id", pad},
            {"pad_token_id", pad},
            {"eos_token_id", target.endOfSentence()},
            {"forced_eos_token_id", target.endOfSentence()}};
  Json generation = config;
  generation.update({{"num_beams", 4},
                     {"max_length", kExportedPositions},
                     {"bad_words_ids", Json::array({Json::array({pad})})}});
  config.update(
      {{"model_type", "marian"},
       {"architectures", Json::array({"MarianMTModel"})},
       {"is_encoder_decoder", true},
       {"pad_token_id", std::min(lexicon.source.words, pad)},  // both tables must have that row
       {"vocab_size", lexicon.source.words + 1},
       {"decoder_vocab_size", pad + 1},
       {"share_encoder_decoder_embeddings", lexicon.source.name == lexicon.target.name},
       {"tie_word_embeddings", lexicon.output.name == lexicon.target.name},
       {"d_model", width},
       {"scale_embedding", true},
       {"max_position_embeddings", kExportedPositions},
       {"activation_function", options.get<std::string>("transformer-ffn-activation")}});
  for (const std::string side : {"encoder", "decoder"}) {
    const nn::TransformerConfig stack = marianStack(options, side);
    config.update({{side + "_layers", stack.layers},
                   {side + "_ffn_dim", stack.ffnWidth},
                   {side + "_attention_heads", stack.heads}});
    // Transformers would make its own, with other frequencies than the model was trained with.
    stored.tensors.push_back(sinusoids(side + "_Wpos", kExportedPositions, width, width / 2 - 1));
  }

  const Json tokens[] = {tokensWithPad(source), tokensWithPad(target)};
  const Json tokenizer{{"tokenizer_class", "MarianTokenizer"},
                       {"separate_vocabs", tokens[0] != tokens[1]},
                       {"model_max_length", kExportedPositions},
                       {"eos_token", "</s>"},
                       {"unk_token", "<unk>"},
                       {"pad_token", "<pad>"}};
  FileSet files{{"vocab.json", tokens[0].dump(2)},
                {"tokenizer_config.json", tokenizer.dump(2)},
                {"generation_config.json", generation.dump(2)}};
  if (tokens[0] != tokens[1]) files["target_vocab.json"] = tokens[1].dump(2);
  return files;
}

}  // namespace

extern const Architecture kMarianMt{
    "marian", true, describeMarianMt, 2, marianMtTensors, marianMtToMarian, marianMtFromMarian};

}  // namespace weft::nmt
