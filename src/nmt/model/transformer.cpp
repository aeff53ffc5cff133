#include <cmath>
#include <utility>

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
                     const Sentences& source, const DecodingRequest& request)
      : RowDecoder(owner, source),
        config_(std::move(config)),
        aligns_(request.alignment && config_->hasEncoder),
        output_(config_->lexicon.outputLayer(graph).restrictedTo(request.shortlist)),
        caches_(config_->decoder.layers.size()),
        states_(caches_.size()) {
    if (config_->hasEncoder) memory_ = stack(0).memoryOf(encode(graph, *config_, source));
  }

  Expr alignment() override { return alignment_ ? alignment_ : Decoder::alignment(); }

 private:
  TransformerStack stack(size_t hypotheses) const {
    return {graph, *config_, config_->decoder, std::vector<IndexType>(hypotheses, position)};
  }

  Expr step(const std::vector<IndexType>& parents, const std::vector<Word>& words) override {
    std::optional<AttentionLayout> self;
    std::optional<AttentionLayout> source;
    Attended attended{.memory = memory_};
    if (config_->autoregression == Autoregression::selfAttention)
      attended.self = &self.emplace(selfLayout());
    if (config_->hasEncoder) attended.source = &source.emplace(sourceLayout());
    attended.remember = [&](size_t layer, const KeysAndValues& own) {
      return caches_[layer].append(own);
    };
    attended.recur = [&](size_t layer, const RnnInputs& inputs, const RnnStep& advance) {
      RnnState& state = states_[layer];
      if (position == 0)
        state.output = state.cell = graph->zeros({static_cast<int>(words.size()), config_->width});
      state = advance(inputs, position == 0 ? state : state.select(parents));
      return state.output;
    };
    attended.watchQueries = [&](size_t layer, const Expr& queries) {
      if (!aligns_ || layer != config_->alignmentLayer) return;
      const int headWidth = config_->width / config_->heads;
      alignment_ = firstHeadWeights(queries, memory_[layer].keys, headWidth,
                                    1 / std::sqrt(static_cast<float>(headWidth)));
    };
    return output_.logits(stack(words.size()).run(words, attended));
  }

  Ptr<const TransformerConfig> config_;
  bool aligns_;
  OutputLayer output_;
  std::vector<KeysAndValues> memory_;
  std::vector<AttentionCache> caches_;
  std::vector<RnnState> states_;
  Expr alignment_;
};

class Transformer : public Model {
 public:
  Transformer(const Options& options, const TransformerTraits& traits)
      : config_(New<const TransformerConfig>(options, traits)) {}

  Expr logits(const Ptr<ExpressionGraph>& graph, const SentencePairs& batch) const override {
    requirePairs(batch);
    const std::vector<IndexType> lengths = batch.target.lengths();
    const TransformerStack decoder(graph, *config_, config_->decoder, positionsOf(lengths));
    const AttentionLayout self(graph, lengths, lengths);
    const AttentionLayout source(graph, lengths, batch.source.lengths());
    Attended attended{.self = &self};
    if (config_->hasEncoder) {
      attended.source = &source;
      attended.memory = decoder.memoryOf(encode(graph, *config_, batch.source));
    }
    attended.recur = [&](size_t, const RnnInputs& inputs, const RnnStep& advance) {
      return Timeline(lengths).scan(inputs, config_->width, advance);
    };
    const Expr hidden = decoder.run(previousWords(batch.target), attended);
    return config_->lexicon.outputLayer(graph).logits(hidden);
  }

  UPtr<Decoder> startDecoding(const Ptr<ExpressionGraph>& graph, const Sentences& source,
                              const DecodingRequest& request) const override {
    return std::make_unique<TransformerDecoder>(graph, config_, source, request);
  }

 private:
  Ptr<const TransformerConfig> config_;
};

}  // namespace

Ptr<Model> createTransformer(const Options& options, const TransformerTraits& traits) {
  return New<Transformer>(options, traits);
}

}  // namespace weft::nmt
