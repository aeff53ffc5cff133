// T5 and its descendants: pre-norm, no biases, and attention that is biased by distance.
#include <algorithm>
#include <cmath>

#include "model/architectures.h"
#include "model/lexicon.h"
#include "model/padded_rows.h"
#include "model/recurrence.h"
#include "model/row_decoder.h"
#include "weft/nn/modules.h"

namespace weft::nmt {
namespace {

/// Near distances have a bucket each, and far ones share them on a logarithmic scale.
IndexType bucketOf(int distance, int buckets, int maxDistance) {
  const int exact = buckets / 2;
  if (distance < exact) return distance;
  // In float32, as at training time: some distances lie right on a boundary.
  const float share = std::log(static_cast<float>(distance) / static_cast<float>(exact)) /
                      static_cast<float>(std::log(static_cast<double>(maxDistance) / exact));
  return std::min(exact + static_cast<int>(share * static_cast<float>(buckets - exact)),
                  buckets - 1);
}

class T5Stack {
 public:
  /// What the rows attend to. The hooks may be empty.
  struct Surroundings {
    const AttentionLayout& self;
    Expr distanceBias;
    std::function<KeysAndValues(int layer, const KeysAndValues&)> remember;
    const AttentionLayout* source = nullptr;
    std::function<KeysAndValues(int layer, const Expr& queries)> memory;
    /// Of the rows, for dropout.
    std::vector<IndexType> positions;
  };

  T5Stack(Ptr<ExpressionGraph> graph, const T5Config& config, bool isDecoder)
      : graph_(std::move(graph)),
        config_(config),
        isDecoder_(isDecoder),
        name_(isDecoder ? "decoder" : "encoder"),
        layers_(isDecoder ? config.decoderLayers : config.encoderLayers) {}

  /// `{heads, queries, keys}`, for queries at those positions.
  Expr distanceBias(const std::vector<IndexType>& queries) const {
    const int keys = static_cast<int>(std::ranges::max(queries)) + 1;
    std::vector<IndexType> buckets;
    const int each = isDecoder_ ? config_.buckets : config_.buckets / 2;
    std::vector<IndexType> byDistance(keys);
    for (int distance = 0; distance < keys; ++distance)
      byDistance[distance] = bucketOf(distance, each, config_.maxDistance);
    for (const IndexType position : queries) {
      const auto query = static_cast<int>(position);
      for (int key = 0; key < keys; ++key)
        buckets.push_back((key > query && !isDecoder_ ? each : 0) +
                          byDistance[std::abs(query - key)]);
    }
    const nn::Embedding table{sublayer(0, 0) + ".SelfAttention.relative_attention_bias",
                              config_.buckets, config_.heads};
    return reshape(transpose(rows(table.table(graph_), buckets)),
                   {config_.heads, static_cast<int>(queries.size()), keys});
  }

  KeysAndValues memoryOf(int layer, const Expr& encoded) const {
    return project(sublayer(layer, 1) + ".EncDecAttention", encoded);
  }

  Expr run(const std::vector<Word>& words, const Surroundings& around) const {
    const auto dropped = [&](const Expr& y) {
      return dropShared(y, config_.dropout, around.positions, config_.width);
    };
    Expr x = dropped(lookUp(table("shared"), words, !config_.hasOutputMatrix));
    for (int layer = 0; layer < layers_; ++layer) {
      std::string name = sublayer(layer, 0) + ".SelfAttention";
      Expr in = normalized(sublayer(layer, 0), x);
      const KeysAndValues own =
          around.remember ? around.remember(layer, project(name, in)) : project(name, in);
      x = x +
          dropped(attend(name, perHead(name + ".q", in), own, around.self, around.distanceBias));
      if (around.source) {
        name = sublayer(layer, 1) + ".EncDecAttention";
        const Expr queries = perHead(name + ".q", normalized(sublayer(layer, 1), x));
        x = x +
            dropped(attend(name, queries, around.memory(layer, queries), *around.source, nullptr));
      }
      name = sublayer(layer, isDecoder_ ? 2 : 1);
      x = checkpointed(x + dropped(feedForward(name + ".DenseReluDense", normalized(name, x),
                                               around.positions)));
    }
    x = dropped(nn::RmsNorm{name_ + ".final_layer_norm", config_.normEpsilon}(x));
    return isDecoder_ && config_.scalesOutput
               ? x * (1 / std::sqrt(static_cast<float>(config_.width)))
               : x;
  }

  OutputLayer outputLayer() const {
    return {table(config_.hasOutputMatrix ? "lm_head" : "shared")};
  }

 private:
  std::string sublayer(int layer, int number) const {
    return formatMessage("{}.block.{}.layer.{}", name_, layer, number);
  }
  Expr table(const char* name) const {
    return nn::Embedding{name, config_.words, config_.width}.table(graph_);
  }
  Expr normalized(const std::string& name, const Expr& x) const {
    return nn::RmsNorm{name + ".layer_norm", config_.normEpsilon}(x);
  }
  Expr perHead(const std::string& name, const Expr& x) const {
    return nn::Linear{name, config_.heads * config_.headWidth, false}(x);
  }
  KeysAndValues project(const std::string& name, const Expr& x) const {
    return {perHead(name + ".k", x), perHead(name + ".v", x)};
  }

  Expr attend(const std::string& name, const Expr& queries, const KeysAndValues& memory,
              const AttentionLayout& layout, const Expr& bias) const {
    const AttentionOptions options{.heads = config_.heads,
                                   .causal = isDecoder_ && bias,
                                   .scale = 1,
                                   .dropout = graph_->isTraining() ? config_.attentionDropout : 0,
                                   .mask = bias};
    return nn::Linear{name + ".o", config_.width,
                      false}(packedAttention(queries, memory.keys, memory.values, layout, options));
  }

  Expr feedForward(const std::string& name, const Expr& x,
                   const std::vector<IndexType>& positions) const {
    const auto widened = [&](const char* part) {
      return nn::Linear{name + part, config_.ffnWidth, false}(x);
    };
    const std::string& kind = config_.activation;
    Expr y = widened(config_.isGated ? ".wi_0" : ".wi");
    y = kind == "relu"       ? relu(y)
        : kind == "gelu"     ? geluErf(y)
        : kind == "gelu_new" ? geluTanh(y)
                             : swish(y);
    if (config_.isGated) y = y * widened(".wi_1");
    return nn::Linear{name + ".wo", config_.width,
                      false}(dropShared(y, config_.ffnDropout, positions, config_.ffnWidth));
  }

  Ptr<ExpressionGraph> graph_;
  T5Config config_;
  bool isDecoder_;
  std::string name_;
  int layers_;
};

Expr encodeWithT5(const Ptr<ExpressionGraph>& graph, const T5Config& config,
                  const Sentences& source) {
  const std::vector<IndexType> lengths = source.lengths();
  const T5Stack encoder(graph, config, false);
  return encoder.run(source.words(),
                     {.self = AttentionLayout(graph, lengths, lengths),
                      .distanceBias = encoder.distanceBias(firstRows(std::ranges::max(lengths))),
                      .positions = positionsOf(lengths)});
}

class T5Decoder : public RowDecoder {
 public:
  T5Decoder(const Ptr<ExpressionGraph>& owner, const T5Config& config,
            const DecodingRequest& request)
      : RowDecoder(owner, request, T5Stack(owner, config, true).outputLayer()),
        config_(config),
        aligns_(request.alignment),
        stack_(graph, config, true),
        memory_(config.decoderLayers),
        caches_(config.decoderLayers) {}

  Expr alignment() override { return alignment_ ? alignment_ : Decoder::alignment(); }

 private:
  Expr hidden(const std::vector<IndexType>& parents, const std::vector<Word>& words,
              const Sentences& arrivals) override {
    if (arrivals.size() > 0) {
      const Expr encoded = encodeWithT5(graph, config_, arrivals);
      for (int layer = 0; layer < config_.decoderLayers; ++layer)
        memory_[layer].write(arrivalPlaces, stack_.memoryOf(layer, encoded));
    }
    const auto remember = [&](int layer, const KeysAndValues& own) {
      return caches_[layer].write(ownPlaces, own);
    };
    const auto memory = [&](int layer, const Expr& queries) {
      if (aligns_ && layer + 1 == config_.decoderLayers)
        alignment_ =
            firstHeadWeights(queries, memory_[layer].contents().keys, config_.headWidth, 1);
      return memory_[layer].contents();
    };
    std::vector<Word> previous = words;
    std::fill(previous.begin() + std::ssize(parents), previous.end(), config_.startWord);
    // Each hypothesis is a sequence with one query.
    const Expr bias = swapAxes(stack_.distanceBias(positions), 0, 1);
    const AttentionLayout source = sourceLayout();
    return stack_.run(
        previous,
        {selfLayout(parents), reshape(bias, {bias->shape()[0], config_.heads, 1, bias->shape()[2]}),
         remember, &source, memory});
  }

  T5Config config_;
  bool aligns_;
  T5Stack stack_;
  std::vector<AttentionCache> memory_;
  std::vector<AttentionCache> caches_;
  Expr alignment_;
};

class T5 : public AligningModel {
 public:
  explicit T5(T5Config config) : config_(std::move(config)) {}

  Expr build(const Ptr<ExpressionGraph>& graph, const SentencePairs& batch,
             Expr* alignment) const override {
    requirePairs(batch);
    const std::vector<IndexType> lengths = batch.target.lengths();
    const std::vector<IndexType> positions = positionsOf(lengths);
    std::vector<Word> previous = previousWords(batch.target);
    for (size_t i = 0; i < previous.size(); ++i) {
      if (positions[i] == 0) previous[i] = config_.startWord;
    }
    const Expr encoded = encodeWithT5(graph, config_, batch.source);
    const T5Stack decoder(graph, config_, true);
    const AttentionLayout source(graph, lengths, batch.source.lengths());
    const auto memory = [&](int layer, const Expr& queries) {
      KeysAndValues own = decoder.memoryOf(layer, encoded);
      if (alignment && layer + 1 == config_.decoderLayers)
        *alignment = firstHeadAlignment(queries, own.keys, batch, config_.headWidth, 1);
      return own;
    };
    return decoder.outputLayer().logits(
        decoder.run(previous, {AttentionLayout(graph, lengths, lengths),
                               decoder.distanceBias(firstRows(std::ranges::max(lengths))), nullptr,
                               &source, memory, positions}));
  }

  UPtr<Decoder> startDecoding(const Ptr<ExpressionGraph>& graph,
                              const DecodingRequest& request) const override {
    return std::make_unique<T5Decoder>(graph, config_, request);
  }

 private:
  T5Config config_;
};

}  // namespace

Ptr<Model> createT5(const T5Config& config) { return New<T5>(config); }

}  // namespace weft::nmt
