// T5 and its descendants: pre-norm, no biases, and attention that is biased by distance.
#include <fmt/format.h>

#include <cmath>

#include "arch/hugging_face.h"
#include "model/transformer.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

std::string t5Name(const std::string& side, bool isGated, const nn::WeightRole& role) {
  using Block = nn::WeightRole::Block;
  using Part = nn::WeightRole::Part;
  if (role.block == Block::top) return side + ".final_layer_norm.weight";
  static const std::map<Part, const char*> parts{{Part::query, "q"},
                                                 {Part::key, "k"},
                                                 {Part::value, "v"},
                                                 {Part::output, "o"},
                                                 {Part::hidden, "wi"},
                                                 {Part::gate, "wi_1"},
                                                 {Part::positions, "relative_attention_bias"}};
  int number = role.block == Block::crossAttention ? 1 : 0;
  std::string module = number == 1 ? "EncDecAttention." : "SelfAttention.";
  if (role.block == Block::feedForward) {
    number = side == "decoder" ? 2 : 1;
    module = role.part == Part::output ? "DenseReluDense.w" : "DenseReluDense.";
  }
  module = role.part == Part::rmsNorm ? "layer_norm" : module + parts.at(role.part);
  if (role.part == Part::hidden && isGated) module += "_0";
  return fmt::format("{}.block.{}.layer.{}.{}.weight", side, role.layer, number, module);
}

nn::TransformerConfig t5Stack(const JsonConfig& config, const std::string& side,
                              const Options& options) {
  using Stage = nn::TransformerConfig::Stage;
  const bool isMultilingual = config.value<std::string>("model_type") == "mt5";
  const auto kind =
      config.value<std::string>("feed_forward_proj", isMultilingual ? "gated-gelu" : "relu");
  const auto activation = config.value<std::string>(
      "dense_act_fn", kind == "gated-gelu" ? "gelu_new" : kind.substr(kind.find('-') + 1));
  const bool isGated = config.value<bool>("is_gated_act", kind.starts_with("gated-"));
  const int layers = config.count("num_layers", {}, 1, kMaxLayers);
  const int buckets = config.count("relative_attention_num_buckets", 32, 4);
  nn::TransformerConfig stack{
      .layers =
          side == "decoder" ? config.count("num_decoder_layers", layers, 1, kMaxLayers) : layers,
      .width = config.count("d_model"),
      .heads = config.count("num_heads", {}, 1, 1 << 12),
      .headWidth = config.count("d_kv", {}, 1, 1 << 12),
      .attentionScale = 1,
      .isCausal = side == "decoder",
      .hasCrossAttention = side == "decoder",
      .ffnWidth = config.count("d_ff"),
      .activation = activationOf(config, activation),
      .isGated = isGated,
      .afterEmbeddings = {Stage::dropout},
      .beforeSublayer = {Stage::rmsNorm},
      .afterSublayer = {Stage::dropout, Stage::residual},
      .afterLayers = {Stage::rmsNorm, Stage::dropout},
      .normEpsilon = config.value<float>("layer_norm_epsilon", 1e-6f),
      .positions = nn::TransformerConfig::Positions::relative,
      .positionRows = buckets,
      .maxDistance = config.count("relative_attention_max_distance", 128, buckets / 2 + 1),
      .hasBiases = false,
      .nameOf = std::bind_front(t5Name, side, isGated)};
  setDropout(stack, options);
  return stack;
}

std::vector<TextForm::Task> tasksOf(const JsonConfig& config) {
  std::vector<TextForm::Task> tasks;
  const Json all = config.value<Json>("task_specific_params", Json::object());
  for (const auto& [name, task] : all.items()) {
    const std::vector<std::string_view> parts = splitAt(name, '_');
    const auto prefix = JsonConfig{task, config.origin}.value<std::string>("prefix", "");
    if (isBlank(prefix)) continue;
    const bool translates = parts.size() == 4 && parts[0] == "translation";
    tasks.push_back({std::string(translates ? parts[1] : ""),
                     std::string(translates ? parts[3] : ""), composed(trimmed(prefix))});
  }
  return tasks;
}

ModelDescription describeT5(const StoredModel& stored, const Options& options) {
  const JsonConfig& config = stored.config;
  // Transformers 5 saves every T5 as tied. Only the first T5 really is, and scales its output.
  const bool scalesOutput =
      config.value<std::string>("model_type") == "t5" &&
      config.value<bool>("scale_decoder_outputs", config.value<bool>("tie_word_embeddings", true));
  ModelDescription description{.hasSpareRows = true, .text = {.tasks = tasksOf(config)}};
  findTables(stored, "", true, scalesOutput, description);
  for (const io::LazyItem& item : stored.tensors) {
    // Older files have a table of biases for the source too, which nothing reads.
    const bool isUnused = item.name.find("EncDecAttention.relative") != std::string::npos;
    if (item.name.find("coder.block.") != std::string::npos
            ? !isUnused
            : item.name.ends_with("final_layer_norm.weight"))
      description.parameters.push_back(item);
  }
  const EmbeddingTable& table = description.lexicon.target;
  const nn::TransformerConfig decoder = t5Stack(config, "decoder", options);
  description.model = createTransformer(
      {.lexicon = description.lexicon,
       .encoder = t5Stack(config, "encoder", options),
       .decoder = decoder,
       .start = config.count("decoder_start_token_id", 0, 0, table.words - 1),
       .outputScale = scalesOutput ? 1 / std::sqrt(static_cast<float>(table.width)) : 1,
       .alignmentLayer = decoder.layers - 1});
  return description;
}

}  // namespace

extern const Architecture kT5{"t5 mt5", true, describeT5};

}  // namespace weft::nmt
