#include <utility>

#include "model/padded_rows.h"
#include "model/transformer_stack.h"

namespace weft::nmt {
namespace {

Expr encode(const Ptr<ExpressionGraph>& graph, const TransformerConfig& config,
            const Sentences& source) {
  const std::vector<IndexType> lengths = source.lengths();
  const AttentionLayout layout(graph, lengths, lengths);
  return TransformerStack(graph, config, config.encoder, positionsOf(lengths))
      .run(source.words(), {.self = &layout});
}

class TransformerDecoder : public RowDecoder {
 public:
  TransformerDecoder(const Ptr<ExpressionGraph>& owner, Ptr<const TransformerConfig> config,
                     const DecodingRequest& request)
      : RowDecoder(owner, request, config->lexicon.outputLayer(owner)),
        config_(std::move(config)),
        aligns_(request.alignment && config_->hasEncoder),
        memory_(config_->decoder.layers.size()),
        caches_(memory_.size()),
        states_(memory_.size()) {}

  Expr alignment() override { return alignment_ ? alignment_ : Decoder::alignment(); }

 private:
  Expr hidden(const std::vector<IndexType>& parents, const std::vector<Word>& words,
              const Sentences& arrivals) override {
    if (config_->hasEncoder && arrivals.size() > 0) {
      const TransformerStack stack(graph, *config_, config_->decoder, {});
      const Expr encoded = encode(graph, *config_, arrivals);
      for (size_t layer = 0; layer < memory_.size(); ++layer)
        memory_[layer].write(arrivalPlaces, stack.memoryOf(layer, encoded));
    }
    std::optional<AttentionLayout> self;
    std::optional<AttentionLayout> source;
    Attended attended;
    if (config_->autoregression == Autoregression::selfAttention)
      attended.self = &self.emplace(selfLayout(parents));
    if (config_->hasEncoder) attended.source = &source.emplace(sourceLayout());
    attended.remember = [&](size_t layer, const KeysAndValues& own) {
      return caches_[layer].write(ownPlaces, own);
    };
    attended.recur = [&](size_t layer, const RnnInputs& inputs, const RnnStep& advance) {
      const Expr zeros = arrivals.size() > 0
                             ? graph->zeros({static_cast<int>(arrivals.size()), config_->width})
                             : nullptr;
      states_[layer] = advance(inputs, states_[layer].regrouped(parents, {zeros, zeros}));
      return states_[layer].output;
    };
    attended.memory = [&](size_t layer, const Expr& queries) {
      const KeysAndValues& memory = memory_[layer].contents();
      if (aligns_ && layer == config_->alignmentLayer)
        alignment_ =
            firstHeadWeights(queries, memory.keys, config_->headWidth(), config_->attentionScale());
      return memory;
    };
    return TransformerStack(graph, *config_, config_->decoder, positions, &trail_)
        .run(words, attended);
  }

  Ptr<const TransformerConfig> config_;
  bool aligns_;
  ParameterTrail trail_;
  std::vector<AttentionCache> memory_;
  std::vector<AttentionCache> caches_;
  std::vector<RnnState> states_;
  Expr alignment_;
};

class Transformer : public AligningModel {
 public:
  Transformer(const Options& options, const TransformerTraits& traits)
      : config_(New<const TransformerConfig>(options, traits)) {}

  Expr build(const Ptr<ExpressionGraph>& graph, const SentencePairs& batch,
             Expr* alignment) const override {
    requirePairs(batch);
    const std::vector<IndexType> lengths = batch.target.lengths();
    const TransformerStack decoder(graph, *config_, config_->decoder, positionsOf(lengths));
    const AttentionLayout self(graph, lengths, lengths);
    const AttentionLayout source(graph, lengths, batch.source.lengths());
    Attended attended{.self = &self};
    if (config_->hasEncoder) {
      attended.source = &source;
      attended.memory = [&, encoded = encode(graph, *config_, batch.source)](size_t layer,
                                                                             const Expr& queries) {
        KeysAndValues memory = decoder.memoryOf(layer, encoded);
        if (alignment && layer == config_->alignmentLayer)
          *alignment = firstHeadAlignment(queries, memory.keys, batch, config_->headWidth(),
                                          config_->attentionScale());
        return memory;
      };
    }
    attended.recur = [&](size_t, const RnnInputs& inputs, const RnnStep& advance) {
      return Timeline(lengths).scan(inputs, config_->width, advance);
    };
    const Expr hidden = decoder.run(previousWords(batch.target), attended);
    return config_->lexicon.outputLayer(graph).logits(hidden);
  }

  UPtr<Decoder> startDecoding(const Ptr<ExpressionGraph>& graph,
                              const DecodingRequest& request) const override {
    return std::make_unique<TransformerDecoder>(graph, config_, request);
  }

 private:
  Ptr<const TransformerConfig> config_;
};

}  // namespace

Ptr<Model> createTransformer(const Options& options, const TransformerTraits& traits) {
  return New<Transformer>(options, traits);
}

}  // namespace weft::nmt
