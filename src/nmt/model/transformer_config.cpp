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

int orElse(int value, int fallback) { return value != 0 ? value : fallback; }

}  // namespace

TransformerConfig::TransformerConfig(const Options& options)
    : width(options.get<int>("dim-emb")),
      heads(options.get<int>("transformer-heads")),
      outputBias(!options.get<bool>("output-omit-bias")),
      positions(!options.get<bool>("transformer-disable-position-embeddings")),
      projection(!options.get<bool>("transformer-no-projection")),
      activation(nn::activationByName(options.get<std::string>("transformer-ffn-activation"))),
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
  const std::vector<int> words = options.getList<int>("dim-vocabs");
  if (words.size() != 2 || words[0] == 0 || words[1] == 0) {
    throwError("option 'dim-vocabs' must give the sizes of the source and target vocabularies");
  }
  const bool tieAll = options.get<bool>("tied-embeddings-all");
  const bool tieSides = tieAll || options.get<bool>("tied-embeddings-src");
  if (tieSides && words[0] != words[1]) {
    throwError("tied embeddings need vocabularies of one size, not {} and {}", words[0], words[1]);
  }

  encoder = {.name = "encoder",
             .embeddings = tieSides ? "Wemb" : "encoder_Wemb",
             .words = words[0],
             .layers = countTo(options.get<int>("enc-depth")),
             .ffnWidth = options.get<int>("transformer-dim-ffn"),
             .ffnDepth = options.get<int>("transformer-ffn-depth")};
  decoder = {
      .name = "decoder",
      .embeddings = tieSides ? "Wemb" : "decoder_Wemb",
      .words = words[1],
      .layers = decoderLayers(options),
      .ffnWidth = orElse(options.get<int>("transformer-decoder-dim-ffn"), encoder.ffnWidth),
      .ffnDepth = orElse(options.get<int>("transformer-decoder-ffn-depth"), encoder.ffnDepth)};
  const bool tieOutput = tieAll || options.get<bool>("tied-embeddings");
  outputMatrix = tieOutput ? decoder.embeddings : "decoder_ff_logit_out_Wt";

  if (options.command() == Command::train) {
    depthScaling = options.get<bool>("transformer-depth-scaling");
    dropout = options.get<float>("transformer-dropout");
    attentionDropout = options.get<float>("transformer-dropout-attention");
    ffnDropout = options.get<float>("transformer-dropout-ffn");
    encoder.wordDropout = options.get<float>("dropout-src");
    decoder.wordDropout = options.get<float>("dropout-trg");
  }
}

}  // namespace weft::nmt
