#include "model/transformer_config.h"

#include <numeric>

#include "weft/nn/layers.h"

namespace weft::nmt {
namespace {

std::string processString(const Options& options, const std::string& name, const char* letters) {
  constexpr size_t kMaxSteps = 16;
  auto steps = options.get<std::string>(name);
  if (steps.find_first_not_of(letters) != std::string::npos || steps.size() > kMaxSteps) {
    throwError("option '{}' takes up to {} of the letters {}, not '{}'", name, kMaxSteps, letters,
               steps);
  }
  return steps;
}

std::vector<int> countTo(int last) {
  std::vector<int> numbers(last);
  std::iota(numbers.begin(), numbers.end(), 1);
  return numbers;
}

std::vector<int> decoderLayers(const Options& options) {
  const int depth = options.get<int>("dec-depth");
  const std::vector<int> tied = options.getList<int>("transformer-tied-layers");
  if (!tied.empty() && std::ssize(tied) != depth) {
    throwError("option 'transformer-tied-layers' has {} entries, but dec-depth is {}", tied.size(),
               depth);
  }
  return tied.empty() ? countTo(depth) : tied;
}

size_t alignmentLayerOf(const Options& options) {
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

int orElse(int value, int fallback) { return value != 0 ? value : fallback; }

}  // namespace

TransformerConfig::TransformerConfig(const Options& options, const TransformerTraits& stored)
    : traits(stored),
      lexicon(options, "decoder_ff_logit_out"),
      hasEncoder(!isLanguageModel(options)),
      width(options.get<int>("dim-emb")),
      heads(options.get<int>("transformer-heads")),
      positions(!options.get<bool>("transformer-disable-position-embeddings")),
      projection(!options.get<bool>("transformer-no-projection")),
      activation(nn::activationByName(options.get<std::string>("transformer-ffn-activation"))),
      average{options.get<int>("transformer-dim-aan"), options.get<int>("transformer-aan-depth"),
              nn::activationByName(options.get<std::string>("transformer-aan-activation")),
              !options.get<bool>("transformer-aan-nogate")},
      cell{options.get<std::string>("dec-cell"), width, options.get<bool>("layer-normalization")},
      projectsCell(options.get<bool>("transformer-rnn-projection")),
      alignmentLayer(alignmentLayerOf(options)),
      beforeSublayer(processString(options, "transformer-preprocess", "dnr")),
      afterSublayer(processString(options, "transformer-postprocess", "dnrah")),
      afterEmbeddings(processString(options, "transformer-postprocess-emb", "dnr")),
      afterLayers(processString(options, "transformer-postprocess-top", "dnrah")) {
  if (width % heads != 0) {
    throwError("dim-emb ({}) must be a multiple of transformer-heads ({})", width, heads);
  }
  if (positions && (width % 2 != 0 || width < 4)) {
    throwError("dim-emb must be even and at least 4 to hold positions, not {}", width);
  }
  const auto kind = options.get<std::string>("transformer-decoder-autoreg");
  if (kind != "self-attention")
    autoregression = kind == "rnn" ? Autoregression::rnn : Autoregression::average;

  encoder = {.name = "encoder",
             .layers = countTo(options.get<int>("enc-depth")),
             .ffnWidth = options.get<int>("transformer-dim-ffn"),
             .ffnDepth = options.get<int>("transformer-ffn-depth")};
  decoder = {
      .name = "decoder",
      .layers = decoderLayers(options),
      .ffnWidth = orElse(options.get<int>("transformer-decoder-dim-ffn"), encoder.ffnWidth),
      .ffnDepth = orElse(options.get<int>("transformer-decoder-ffn-depth"), encoder.ffnDepth)};

  if (options.command() == Command::train) {
    depthScaling = options.get<bool>("transformer-depth-scaling");
    dropout = options.get<float>("transformer-dropout");
    cell.dropout = options.get<float>("dropout-rnn");
    attentionDropout = options.get<float>("transformer-dropout-attention");
    ffnDropout = options.get<float>("transformer-dropout-ffn");
  }
}

}  // namespace weft::nmt
