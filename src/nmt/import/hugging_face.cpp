#include "import/hugging_face.h"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "import/torch_file.h"
#include "text/files.h"
#include "text/line_reader.h"

namespace weft::nmt {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

/// A folder's config.json and tensors.
class HuggingFaceFolder {
 public:
  HuggingFaceFolder(fs::path folder, Json config)
      : folder_(std::move(folder)), config_(std::move(config)) {
    if (const auto type = value<std::string>("model_type", "");
        type != "marian" && type != "t5" && type != "mt5")
      throwError("{} is a model of type '{}'; weft translates with marian and t5", folder_.string(),
                 type);
  }

  void add(const std::vector<io::LazyItem>& items) {
    for (const io::LazyItem& item : items) {
      if (isFloat(item.type)) tensors[item.name] = item;
    }
  }

  void openWeights() {
    for (const std::string& file : weightFiles()) {
      requireReadable(file);
      add(file.ends_with(".safetensors") ? io::openItems(file) : openTorchFile(file));
    }
  }

  template <class T>
  T value(const char* key, std::optional<T> fallback = std::nullopt) const {
    const auto found = config_.find(key);
    if ((found == config_.end() || found->is_null()) && fallback) return *fallback;
    try {
      return config_.at(key).get<T>();
    } catch (const Json::exception&) {
      throwError("{}: '{}' is missing or has the wrong kind of value",
                 (folder_ / "config.json").string(), key);
    }
  }

  int count(const char* key, std::optional<int> fallback = std::nullopt, int least = 1,
            int most = 1 << 22) const {
    const auto number = value<double>(key, fallback);
    if (number < least || number > most)
      throwError("{}: '{}' must be from {} to {}", (folder_ / "config.json").string(), key, least,
                 most);
    return static_cast<int>(number);
  }

  std::string choice(const char* key, const std::string& fallback,
                     std::initializer_list<std::string_view> known) const {
    auto chosen = value<std::string>(key, fallback);
    if (std::ranges::find(known, chosen) != known.end()) return chosen;
    throwError("{}: '{}' is '{}'; weft has {}", (folder_ / "config.json").string(), key, chosen,
               fmt::to_string(fmt::join(known, ", ")));
  }

  /// The first of these that there is.
  const io::LazyItem& tensor(std::initializer_list<std::string> names) const {
    for (const std::string& name : names) {
      if (const auto found = tensors.find(name); found != tensors.end()) return found->second;
    }
    throwError("{}: the weights lack {}", folder_.string(), *names.begin());
  }

  std::map<std::string, io::LazyItem> tensors;

 private:
  std::set<std::string> weightFiles() const {
    for (const std::string name : {"model.safetensors", "pytorch_model.bin"}) {
      if (fileExists(folder_ / name)) return {folder_ / name};
      const fs::path index = folder_ / (name + ".index.json");
      if (!fileExists(index)) continue;
      Json shards = readJson(index);
      std::set<std::string> files;
      for (const Json& shard : shards["weight_map"]) {
        if (!shard.is_string()) throwError("{}: 'weight_map' must name files", index.string());
        files.insert(folder_ / fs::path(shard.get<std::string>()).filename());
      }
      return files;
    }
    throwError("{} has neither model.safetensors nor pytorch_model.bin", folder_.string());
  }

  fs::path folder_;
  Json config_;
};

constexpr int kMaxLayers = 1000;

io::LazyItem renamed(io::LazyItem item, std::string name) {
  item.name = std::move(name);
  return item;
}

bool isSameArray(const io::LazyItem& a, const io::LazyItem& b) {
  if (&a == &b) return true;
  if (a.shape != b.shape || a.type != b.type) return false;
  const io::Item first = a.read();
  return std::equal(first.data(), first.data() + first.size(), b.read().data());
}

// Hugging Face divides by half the width where Marian divides by one less.
io::Item huggingFacePositions(int rows, int width) {
  std::vector<float> values;
  for (int position = 0; position < rows; ++position) {
    for (int i = 0; i < width; ++i) {
      const double angle = position * std::pow(10000, -2.0 * (i % ((width + 1) / 2)) / width);
      values.push_back(static_cast<float>(2 * i < width ? std::sin(angle) : std::cos(angle)));
    }
  }
  io::Item table = io::fromVector(values, "");
  table.shape = {rows, width};
  return table;
}

TransformerTraits marianMtTraits(const HuggingFaceFolder& folder, const io::LazyItem& targetTable) {
  return {1e-5f, folder.value<bool>("scale_embedding", false),
          folder.count("max_position_embeddings", 1024, 1, 1 << 16), false,
          folder.count("decoder_start_token_id", {}, 0, targetTable.shape[0] - 1)};
}

void readMarianMt(const HuggingFaceFolder& folder, StoredModel& model) {
  const int layers[] = {folder.count("encoder_layers", {}, 1, kMaxLayers),
                        folder.count("decoder_layers", {}, 1, kMaxLayers)};
  for (const auto& [marian, huggingFace, isMatrix] : layerNames(layers[0], layers[1])) {
    const io::LazyItem& item = folder.tensor({huggingFace});
    model.parameters.push_back(isMatrix
                                   ? transposed(item, marian)
                                   : reshaped(renamed(item, marian), {1, item.shape.elements()}));
  }

  const io::LazyItem& source =
      folder.tensor({"model.encoder.embed_tokens.weight", "model.shared.weight", "lm_head.weight"});
  const io::LazyItem& target =
      folder.tensor({"model.decoder.embed_tokens.weight", "model.shared.weight", "lm_head.weight"});
  const io::LazyItem& output =
      folder.value<bool>("tie_word_embeddings", true) ? target : folder.tensor({"lm_head.weight"});
  const bool tiesSides = isSameArray(source, target);
  const bool tiesOutput = isSameArray(target, output);
  model.parameters.push_back(renamed(source, tiesSides ? "Wemb" : "encoder_Wemb"));
  if (!tiesSides) model.parameters.push_back(renamed(target, "decoder_Wemb"));
  if (!tiesOutput) model.parameters.push_back(renamed(output, "decoder_ff_logit_out_Wt"));
  const bool hasBias = folder.tensors.contains("final_logits_bias");
  if (hasBias)
    model.parameters.push_back(
        renamed(folder.tensor({"final_logits_bias"}), "decoder_ff_logit_out_b"));

  const int width = folder.count("d_model", {}, source.shape.back(), source.shape.back());
  model.traits = marianMtTraits(folder, target);
  for (const std::string side : {"encoder", "decoder"}) {
    const auto stored = folder.tensors.find("model." + side + ".embed_positions.weight");
    const int rows = model.traits.positionRows;
    const io::LazyItem computed{
        "", {rows, width}, Type::float32, [=] { return huggingFacePositions(rows, width); }};
    model.parameters.push_back(
        renamed(stored != folder.tensors.end() ? stored->second : computed, side + "_Wpos"));
  }

  const int heads = folder.count("encoder_attention_heads");
  folder.count("decoder_attention_heads", heads, heads, heads);
  const auto activation =
      folder.choice("activation_function", "gelu", {"gelu", "relu", "swish", "silu", "sigmoid"});
  model.yaml = fmt::format(
      "type: transformer\ndim-emb: {}\nenc-depth: {}\ndec-depth: {}\ntransformer-heads: {}\n"
      "transformer-dim-ffn: {}\ntransformer-decoder-dim-ffn: {}\ntransformer-ffn-activation: {}\n"
      "tied-embeddings-src: {}\ntied-embeddings: {}\ntied-embeddings-all: {}\noutput-omit-bias: "
      "{}\n",
      width, layers[0], layers[1], heads, folder.count("encoder_ffn_dim"),
      folder.count("decoder_ffn_dim"), activation == "silu" ? "swish" : activation, tiesSides,
      tiesOutput, tiesSides && tiesOutput, !hasBias);
}

void readT5(HuggingFaceFolder& folder, StoredModel& model) {
  auto activation = folder.choice("feed_forward_proj", "relu",
                                  {"relu", "gelu", "gelu_new", "silu", "swish", "gated-relu",
                                   "gated-gelu", "gated-gelu_new", "gated-silu", "gated-swish"});
  const bool isGated = activation.starts_with("gated-");
  if (isGated) activation = activation == "gated-gelu" ? "gelu_new" : activation.substr(6);

  const io::LazyItem& table = folder.tensor(
      {"shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight"});
  const bool isTied = folder.value<bool>("tie_word_embeddings", true);
  const bool scalesOutput = folder.value<bool>("scale_decoder_outputs", isTied);
  const bool hasOutputMatrix =
      !isTied || (folder.tensors.contains("lm_head.weight") && !scalesOutput);
  const int layers = folder.count("num_layers", {}, 1, kMaxLayers);
  const int buckets = folder.count("relative_attention_num_buckets", 32, 4);
  model.t5 = {table.shape[0],
              folder.count("d_model"),
              folder.count("num_heads", {}, 1, 1 << 12),
              folder.count("d_kv", {}, 1, 1 << 12),
              folder.count("d_ff"),
              layers,
              folder.count("num_decoder_layers", layers, 1, kMaxLayers),
              buckets,
              folder.count("relative_attention_max_distance", 128, buckets / 2 + 1),
              folder.value<float>("layer_norm_epsilon", 1e-6f),
              activation,
              isGated,
              hasOutputMatrix,
              scalesOutput,
              static_cast<Word>(folder.count("decoder_start_token_id", 0, 0, table.shape[0] - 1))};

  model.parameters.push_back(renamed(table, "shared.weight"));
  if (hasOutputMatrix) model.parameters.push_back(folder.tensor({"lm_head.weight"}));
  for (auto& [name, item] : folder.tensors) {
    // Older files have a table of biases for the source too, which nothing reads.
    const bool isUnused = name.find("EncDecAttention.relative") != std::string::npos;
    if (name.find("coder.block.") != std::string::npos ? !isUnused
                                                       : name.ends_with("final_layer_norm.weight"))
      model.parameters.push_back(std::move(item));
  }
}

Json parseJson(const std::string& text, const std::string& origin) {
  constexpr int kMaxDepth = 32;
  try {
    Json json = Json::parse(text, [&](int depth, Json::parse_event_t, const Json&) {
      if (depth > kMaxDepth) throwError("{}: the JSON is nested too deeply", origin);
      return true;
    });
    if (!json.is_object()) throwError("{}: expected a JSON object", origin);
    return json;
  } catch (const Json::exception& error) {
    throwError("{}: {}", origin, error.what());
  }
}

}  // namespace

bool isHuggingFaceFolder(const fs::path& folder) { return fileExists(folder / "config.json"); }

Json readJson(const fs::path& file) { return parseJson(readText(file, size_t{1} << 20), file); }

std::vector<NamePair> layerNames(int encoderLayers, int decoderLayers) {
  std::vector<NamePair> names;
  for (int i = 0; i < encoderLayers + decoderLayers; ++i) {
    const bool isDecoder = i >= encoderLayers;
    const int layer = isDecoder ? i - encoderLayers : i;
    const auto add = [&](const std::string& weight, const std::string& bias,
                         const std::string& module, bool isMatrix) {
      const char* side = isDecoder ? "decoder" : "encoder";
      const std::string marian = fmt::format("{}_l{}_", side, layer + 1);
      const std::string huggingFace = fmt::format("model.{}.layers.{}.{}", side, layer, module);
      names.push_back({marian + weight, huggingFace + ".weight", isMatrix});
      names.push_back({marian + bias, huggingFace + ".bias", false});
    };
    const auto addAttention = [&](const std::string& marian, const std::string& module) {
      for (const std::string part : {"q", "k", "v", "out"})
        add(marian + "_W" + part[0], marian + "_b" + part[0],
            fmt::format("{}.{}_proj", module, part), true);
      add(marian + "_Wo_ln_scale", marian + "_Wo_ln_bias", module + "_layer_norm", false);
    };
    addAttention("self", "self_attn");
    if (isDecoder) addAttention("context", "encoder_attn");
    add("ffn_W1", "ffn_b1", "fc1", true);
    add("ffn_W2", "ffn_b2", "fc2", true);
    add("ffn_ffn_ln_scale", "ffn_ffn_ln_bias", "final_layer_norm", false);
  }
  return names;
}

StoredModel readHuggingFaceModel(const fs::path& path) {
  StoredModel model;
  const Json config = readJson(path / "config.json");
  model.huggingFaceConfig = config.dump();
  HuggingFaceFolder folder(path, config);
  folder.openWeights();
  folder.value<std::string>("model_type") == "marian" ? readMarianMt(folder, model)
                                                      : readT5(folder, model);
  return model;
}

void applyHuggingFaceConfig(StoredModel& model, const std::string& file) {
  HuggingFaceFolder folder(file, parseJson(model.huggingFaceConfig, file));
  folder.add(model.parameters);
  if (folder.value<std::string>("model_type") == "marian") {
    model.traits = marianMtTraits(folder, folder.tensor({"decoder_Wemb", "Wemb"}));
    return;
  }
  model.parameters.clear();
  readT5(folder, model);
}

}  // namespace weft::nmt
