#include "options/parsed/firefox_shape.h"

#include <algorithm>

#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

/// `allowed` has spaces between its values.
void requireForFirefox(const Options& options, const std::string& name,
                       const std::string& allowed) {
  const auto value = options.get<std::string>(name);
  if (std::ranges::count(splitAt(allowed, ' '), value) > 0) return;
  throwError("its {} is '{}', and Firefox needs '{}'", name, value,
             replaced(allowed, " ", "' or '"));
}

/// Dropout, the step `d`, does nothing once a model is trained.
void requirePostNorm(const Options& options) {
  for (const auto& [name, steps] : {std::pair("transformer-preprocess", ""),
                                    {"transformer-postprocess", "an"},
                                    {"transformer-postprocess-emb", ""},
                                    {"transformer-postprocess-top", ""}}) {
    if (const auto own = options.get<std::string>(name); replaced(own, "d", "") != steps)
      throwError("its {} is '{}', and Firefox needs the default, a plain post-norm model", name,
                 own);
  }
}

}  // namespace

FirefoxShape::FirefoxShape(const Options& options)
    : width(options.get<int>("dim-emb")),
      heads(options.get<int>("transformer-heads")),
      encoderLayers(options.get<int>("enc-depth")),
      decoderLayers(options.getList<int>("transformer-tied-layers")),
      hasSsru(options.get<std::string>("transformer-decoder-autoreg") == "rnn"),
      activation(options.get<std::string>("transformer-ffn-activation")) {
  for (const auto& [name, allowed] : {std::pair("type", "transformer"),
                                      {"transformer-decoder-autoreg", "rnn self-attention"},
                                      {"transformer-ffn-activation", "relu swish"},
                                      {"transformer-ffn-depth", "2"},
                                      {"transformer-decoder-ffn-depth", "0 2"},
                                      {"transformer-no-projection", "false"},
                                      {"transformer-disable-position-embeddings", "false"},
                                      {"output-omit-bias", "false"},
                                      {"right-left", "false"}})
    requireForFirefox(options, name, allowed);
  requirePostNorm(options);
  requireForFirefox(options, "transformer-decoder-dim-ffn",
                    "0 " + std::to_string(options.get<int>("transformer-dim-ffn")));
  if (hasSsru) {
    requireForFirefox(options, "dec-cell", "ssru");
    requireForFirefox(options, "layer-normalization", "false");
    requireForFirefox(options, "transformer-rnn-projection", "false");
  }
  constexpr int kRegisterBytes = 64;
  for (const char* name : {"dim-emb", "transformer-dim-ffn"}) {
    if (options.get<int>(name) % kRegisterBytes == 0) continue;
    throwError("its {} is {}, and Firefox's integer products need a multiple of {}", name,
               options.get<int>(name), kRegisterBytes);
  }

  const bool tiesAll = options.get<bool>("tied-embeddings-all");
  if (!tiesAll && !options.get<bool>("tied-embeddings"))
    throwError("its output layer has a matrix of its own, and Firefox needs tied-embeddings");
  const bool tiesSides = tiesAll || options.get<bool>("tied-embeddings-src");
  sourceTable = tiesSides ? "Wemb" : "encoder_Wemb";
  targetTable = tiesSides ? "Wemb" : "decoder_Wemb";
  while (std::ssize(decoderLayers) < options.get<int>("dec-depth"))
    decoderLayers.push_back(static_cast<int>(decoderLayers.size()) + 1);
}

}  // namespace weft::nmt
