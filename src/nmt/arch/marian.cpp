// Marian's Transformer, with average attention or a recurrent cell in its decoder if it asks for
// one.
#include "arch/marian.h"

#include <fmt/format.h>

#include <cmath>

#include "arch/hugging_face.h"
#include "model/recurrence.h"
#include "model/transformer.h"
#include "store/tensors.h"
#include "weft/nn/layers.h"

namespace weft::nmt {
namespace {

std::vector<nn::TransformerConfig::Stage> stagesOf(const Options& options, const std::string& name,
                                                   std::string_view letters) {
  constexpr size_t kMaxStages = 16;
  const auto text = options.get<std::string>(name);
  if (text.find_first_not_of(letters) != std::string::npos || text.size() > kMaxStages) {
    throwError("option '{}' takes up to {} of the letters {}, not '{}'", name, kMaxStages, letters,
               text);
  }
  std::vector<nn::TransformerConfig::Stage> stages;
  for (const char letter : text)  // the letters are in the order of the stages
    stages.push_back(static_cast<nn::TransformerConfig::Stage>(letters.find(letter)));
  return stages;
}

struct MarianNames {
  std::string layer(int number) const {
    return fmt::format("{}_l{}", side, tied.empty() ? number + 1 : tied[number]);
  }

  std::string operator()(const nn::WeightRole& role) const {
    using Block = nn::WeightRole::Block;
    using Part = nn::WeightRole::Part;
    if (role.part == Part::positions) return "Wpos";
    const bool isFeedForward = role.block == Block::feedForward;
    const bool isMixer = role.block == Block::selfAttention && !mixer.empty();
    std::string scope =
        role.block == Block::embeddings ? side + "_emb"
        : role.block == Block::top      ? side + "_top"
        : isFeedForward                 ? layer(role.layer) + "_ffn"
        : isMixer                       ? layer(role.layer) + mixer
                  : layer(role.layer) + (role.block == Block::selfAttention ? "_self" : "_context");
    std::string map = std::to_string(role.part == Part::hidden ? role.number + 1 : ffnDepth);
    if (!isFeedForward && role.part <= Part::output) map = "qkvo"[static_cast<int>(role.part)];
    if (role.part <= Part::hidden) return scope + (role.isBias ? "_b" : "_W") + map;

    if (role.block != Block::embeddings && role.block != Block::top)
      scope += isMixer && mixer == "_rnn" && role.isBefore ? ""
               : isMixer || isFeedForward                  ? "_ffn"
                                                           : "_Wo";
    if (role.part == Part::highway) return scope + (role.isBias ? "_bh" : "_Wh");
    return scope + (role.part == Part::rmsNorm ? "_rms" : "_ln") +
           (role.isBias ? "_bias" : "_scale") + (role.isBefore ? "_pre" : "");
  }

  std::string side;
  /// For each layer, the one whose parameters it uses.
  std::vector<int> tied;
  int ffnDepth;
  /// What stands in for self-attention, if anything.
  std::string mixer;
};

/// Takes a recurrence along whole sentences, or in decoding one step further.
Expr recur(const nn::TransformerStep& step, RnnState& state, const RnnInputs& inputs,
           const RnnStep& advance, int width) {
  if (!step.slots) return PackedSequences(step.counts).scan(inputs, width, advance);
  const auto arrivals = static_cast<int>(step.counts.size() - step.parents.size());
  const Expr zeros = arrivals > 0 ? inputs[0]->graph()->zeros({arrivals, width}) : nullptr;
  state = advance(inputs, state.regrouped(step.parents, {zeros, zeros}));
  return state.output;
}

/// A linear map with Marian's names, bound once.
nn::Layer linearMap(const Ptr<ExpressionGraph>& graph, const std::string& scope,
                    const std::string& name, int inputs, int outputs, float initScale) {
  const Expr weight = graph->ensureParam(scope + "_W" + name, {inputs, outputs},
                                         inits::glorotUniform(false, false, initScale));
  const Expr bias = graph->ensureParam(scope + "_b" + name, {1, outputs}, inits::zeros());
  return [=](const Expr& x) { return affine(x, weight, bias); };
}

float initScaleOf(const nn::TransformerConfig& stack, int layer) {
  return stack.scalesByDepth ? 1 / std::sqrt(static_cast<float>(layer + 1)) : 1;
}

auto averageAttention(const Options& options, const nn::TransformerConfig& stack,
                      const MarianNames& names) {
  return [=, inner = options.get<int>("transformer-dim-aan"),
          depth = options.get<int>("transformer-aan-depth"),
          activation = nn::activationByName(options.get<std::string>("transformer-aan-activation")),
          isGated = !options.get<bool>("transformer-aan-nogate")](const Ptr<ExpressionGraph>& graph,
                                                                  int layer) -> nn::Mixer {
    const int width = stack.width;
    std::vector<nn::Layer> maps;
    const auto add = [&](const std::string& name, int inputs, int outputs) {
      maps.push_back(linearMap(graph, names.layer(layer) + "_aan", name, inputs, outputs,
                               initScaleOf(stack, layer)));
    };
    for (int i = 1; i < depth; ++i) add(std::to_string(i), i == 1 ? width : inner, inner);
    const bool narrows = depth > 1 && inner != width;
    if (narrows) add(std::to_string(depth), inner, width);
    for (const char* gate : {"i", "f"}) {
      if (isGated) add(gate, width, width);
    }
    return [=, rate = stack.ffnDropout, state = RnnState()](
               const Expr& x, const nn::Layer& prepare, const nn::TransformerStep& step) mutable {
      const auto addUp = [](const RnnInputs& inputs, const RnnState& before) {
        const Expr sum = before.cell + inputs[0];
        return RnnState{sum, sum};
      };
      const Expr counts = reshape(cast(step.positions, Type::float32), {x->shape()[0], 1}) + 1;
      Expr y = prepare(recur(step, state, {x}, addUp, width) / counts);
      for (int i = 0; i + 1 < depth; ++i) y = step.dropout(activation(maps[i](y)), rate);
      if (narrows) y = maps[depth - 1](y);
      return isGated ? sigmoid(maps[maps.size() - 2](x)) * x + sigmoid(maps.back()(y)) * y : y;
    };
  };
}

auto recurrentCell(const Options& options, const nn::TransformerConfig& stack,
                   const MarianNames& names) {
  const CellConfig config{
      options.get<std::string>("dec-cell"), stack.width, options.get<bool>("layer-normalization"),
      options.command() == Command::train ? options.get<float>("dropout-rnn") : 0};
  return [=, projects = options.get<bool>("transformer-rnn-projection")](
             const Ptr<ExpressionGraph>& graph, int layer) -> nn::Mixer {
    const std::string scope = names.layer(layer) + "_rnn";
    const int width = stack.width;
    const RnnCell cell(graph, config, scope, width);
    const nn::Layer project =
        projects ? linearMap(graph, scope, "o", width, width, initScaleOf(stack, layer))
                 : nn::Sequential();
    return [=, state = RnnState()](const Expr& x, const nn::Layer& prepare,
                                   const nn::TransformerStep& step) mutable {
      return project(
          recur(step, state, cell.read(prepare(x)), std::bind_front(&RnnCell::step, &cell), width));
    };
  };
}

int alignmentLayerOf(const Options& options) {
  const auto layer = options.get<std::string>("transformer-guided-alignment-layer");
  const int depth = options.get<int>("dec-depth");
  for (int number = 1; number <= depth; ++number) {
    if (layer == std::to_string(number)) return number - 1;
  }
  if (layer != "last")
    throwError(
        "option 'transformer-guided-alignment-layer' must be 'last' or from 1 to {}, not '{}'",
        depth, layer);
  return depth - 1;
}

ModelDescription describeMarian(const StoredModel& stored, const Options& options) {
  ModelDescription description = describeMarianTables(stored, options, "decoder_ff_logit_out");
  TransformerDescription own{description.lexicon, marianStack(options, "encoder"),
                             marianStack(options, "decoder")};
  own.alignmentLayer = alignmentLayerOf(options);
  if (own.decoder.positions == nn::TransformerConfig::Positions::sinusoids) {
    const io::LazyItem* learned = stored.find({"Wpos"});
    if (!learned) own.lexicon.scale = std::sqrt(static_cast<float>(own.decoder.width));
    for (nn::TransformerConfig* stack : {&*own.encoder, &own.decoder}) {
      if (learned) stack->positions = nn::TransformerConfig::Positions::learned;
      if (learned) stack->positionRows = learned->shape[0];
    }
  }
  own.decoder.hasCrossAttention = textCount(options) == 2;
  if (!own.decoder.hasCrossAttention) own.encoder.reset();
  description.model = createTransformer(std::move(own));
  return description;
}

}  // namespace

ModelDescription describeMarianTables(const StoredModel& stored, const Options& options,
                                      const std::string& outputName) {
  ModelDescription description;
  // Older files have flat biases, and the output matrix the other way round.
  for (const io::LazyItem& item : stored.tensors) {
    description.parameters.push_back(item.shape.size() == 1 ? reshaped(item, {1, item.shape[0]})
                                     : item.name == outputName + "_W"
                                         ? renamed(transposed(item), item.name + 't')
                                         : item);
  }
  std::vector<int> words = options.getList<int>("dim-vocabs");
  if (!stored.tensors.empty() && words == std::vector{0, 0}) {
    const int target = stored.tensor({"decoder_Wemb", "Wemb"}).shape[0];
    words = {textCount(options) == 1 ? target : stored.tensor({"encoder_Wemb", "Wemb"}).shape[0],
             target};
  }
  if (textCount(options) == 1 && !words.empty()) words = {words[0], words[0]};
  if (words.size() != 2 || words[0] == 0 || words[1] == 0)
    throwError("option 'dim-vocabs' must give the sizes of the source and target vocabularies");
  const bool tieAll = options.get<bool>("tied-embeddings-all");
  const bool tieSides = tieAll || options.get<bool>("tied-embeddings-src");
  if (tieSides && words[0] != words[1])
    throwError("tied embeddings need vocabularies of one size, not {} and {}", words[0], words[1]);

  Lexicon& lexicon = description.lexicon;
  const int width = options.get<int>("dim-emb");
  lexicon.source = {tieSides ? "Wemb" : "encoder_Wemb", words[0], width};
  lexicon.output = lexicon.target = {tieSides ? "Wemb" : "decoder_Wemb", words[1], width};
  if (!tieAll && !options.get<bool>("tied-embeddings")) lexicon.output.name = outputName + "_Wt";
  if (!options.get<bool>("output-omit-bias")) lexicon.bias = outputName + "_b";
  if (options.command() == Command::train) {
    lexicon.source.dropout = options.get<float>("dropout-src");
    lexicon.target.dropout = options.get<float>("dropout-trg");
  }
  return description;
}

nn::TransformerConfig marianStack(const Options& options, const std::string& side) {
  using Positions = nn::TransformerConfig::Positions;
  const bool isDecoder = side == "decoder";
  const auto ofSide = [&](const std::string& name) {
    const int own = isDecoder ? options.get<int>("transformer-decoder-" + name) : 0;
    return own != 0 ? own : options.get<int>("transformer-" + name);
  };
  nn::TransformerConfig stack{
      .layers = options.get<int>(isDecoder ? "dec-depth" : "enc-depth"),
      .width = options.get<int>("dim-emb"),
      .heads = options.get<int>("transformer-heads"),
      .isCausal = isDecoder,
      .hasCrossAttention = isDecoder,
      .projectsAttention = !options.get<bool>("transformer-no-projection"),
      .ffnWidth = ofSide("dim-ffn"),
      .ffnDepth = ofSide("ffn-depth"),
      .activation = nn::activationByName(options.get<std::string>("transformer-ffn-activation")),
      .afterEmbeddings = stagesOf(options, "transformer-postprocess-emb", "dnr"),
      .beforeSublayer = stagesOf(options, "transformer-preprocess", "dnr"),
      .afterSublayer = stagesOf(options, "transformer-postprocess", "dnrah"),
      .afterLayers = stagesOf(options, "transformer-postprocess-top", "dnrah"),
      .normEpsilon = 1e-6f,
      .positions = options.get<bool>("transformer-disable-position-embeddings")
                       ? Positions::none
                       : Positions::sinusoids,
      .scalesByDepth =
          options.command() == Command::train && options.get<bool>("transformer-depth-scaling"),
      .hasPyTorchLayout = false};
  setDropout(stack, options);
  if (stack.width % stack.heads != 0)
    throwError("dim-emb ({}) must be a multiple of transformer-heads ({})", stack.width,
               stack.heads);
  if (stack.positions != Positions::none && (stack.width % 2 != 0 || stack.width < 4))
    throwError("dim-emb must be even and at least 4 to hold positions, not {}", stack.width);

  MarianNames names{
      side, isDecoder ? options.getList<int>("transformer-tied-layers") : std::vector<int>(),
      stack.ffnDepth};
  if (!names.tied.empty() && std::ssize(names.tied) != stack.layers)
    throwError("option 'transformer-tied-layers' has {} entries, but dec-depth is {}",
               names.tied.size(), stack.layers);
  const auto kind = options.get<std::string>("transformer-decoder-autoreg");
  if (isDecoder && kind != "self-attention") {
    names.mixer = kind == "rnn" ? "_rnn" : "_aan";
    stack.mixerOf = kind == "rnn" ? decltype(stack.mixerOf)(recurrentCell(options, stack, names))
                                  : averageAttention(options, stack, names);
  }
  stack.nameOf = names;
  return stack;
}

extern const Architecture kMarian{"transformer", false, describeMarian};
extern const Architecture kMarianDecoderOnly{"lm-transformer", false, describeMarian, 1};

}  // namespace weft::nmt
