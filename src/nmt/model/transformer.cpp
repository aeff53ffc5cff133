#include <algorithm>
#include <utility>

#include "model/transformer_stack.h"
#include "weft/nmt/model.h"
#include "weft/nn/row_cache.h"

namespace weft::nmt {
namespace {

std::vector<IndexType> positionsOf(const std::vector<IndexType>& lengths) {
  std::vector<IndexType> positions;
  for (const IndexType length : lengths) {
    for (IndexType position = 0; position < length; ++position) positions.push_back(position);
  }
  return positions;
}

Expr encode(const Ptr<ExpressionGraph>& graph, const TransformerConfig& config,
            const Sentences& source) {
  if (source.size() == 0) throwError("the batch is empty");
  const std::vector<IndexType> lengths = source.lengths();
  const TransformerStack encoder(graph, config, config.encoder, positionsOf(lengths));
  return encoder.run(source.words(), {.self = AttentionLayout(graph, lengths, lengths)});
}

/// Keys and values are appended to caches and never moved: each hypothesis lists its own rows.
class TransformerDecoder : public Decoder {
 public:
  TransformerDecoder(Ptr<ExpressionGraph> graph, Ptr<const TransformerConfig> config,
                     const Sentences& source)
      : graph_(std::move(graph)),
        config_(std::move(config)),
        caches_(config_->decoder.layers.size()) {
    memory_ = stack(0).memoryOf(encode(graph_, *config_, source));
    IndexType row = 0;
    for (const IndexType length : source.lengths()) {
      sources_.push_back({row, length});
      row += length;
    }
  }

  Expr first() override {
    if (position_ > 0) throwError("decoder: first() comes only once");
    ancestors_.resize(sources_.size());
    return step(std::vector<Word>(sources_.size()));
  }

  Expr next(const std::vector<IndexType>& parents, const std::vector<Word>& words) override {
    if (position_ == 0) throwError("decoder: first() must come before next()");
    if (parents.empty() || parents.size() != words.size() ||
        std::ranges::max(parents) >= sources_.size()) {
      throwError("decoder: each new word needs a parent among the {} hypotheses", sources_.size());
    }
    std::vector<Rows> sources;
    std::vector<IndexType> ancestors(parents.size() * (position_ + 1));
    for (size_t i = 0; i < parents.size(); ++i) {
      sources.push_back(sources_[parents[i]]);
      std::copy_n(&ancestors_[parents[i] * position_], position_, &ancestors[i * (position_ + 1)]);
    }
    sources_ = std::move(sources);
    ancestors_ = std::move(ancestors);
    return step(words);
  }

 private:
  struct Rows {
    IndexType first;
    IndexType count;
  };
  struct Cache {
    nn::RowCache keys;
    nn::RowCache values;
  };

  TransformerStack stack(size_t hypotheses) const {
    return {graph_, *config_, config_->decoder, std::vector<IndexType>(hypotheses, position_)};
  }

  AttentionLayout selfLayout() {
    const size_t length = position_ + 1;
    for (size_t i = 0; i < sources_.size(); ++i) {
      ancestors_[i * length + position_] = caches_.front().keys.size() + i;
    }
    return {graph_, std::vector<IndexType>(sources_.size(), 1),
            std::vector<IndexType>(sources_.size(), length), ancestors_};
  }

  // Neighbours with the same source form one sequence of queries, which reads its keys once.
  AttentionLayout sourceLayout() const {
    std::vector<IndexType> queries;
    std::vector<IndexType> keys;
    std::vector<IndexType> keyRows;
    for (size_t i = 0; i < sources_.size(); ++i) {
      const auto [first, count] = sources_[i];
      if (i == 0 || first != sources_[i - 1].first) {
        queries.push_back(0);
        keys.push_back(count);
        for (IndexType row = first; row < first + count; ++row) keyRows.push_back(row);
      }
      ++queries.back();
    }
    return {graph_, queries, keys, keyRows};
  }

  Expr step(const std::vector<Word>& words) {
    const auto append = [&](size_t layer, const KeysAndValues& own) {
      Cache& cache = caches_[layer];
      return KeysAndValues{cache.keys.append(own.keys), cache.values.append(own.values)};
    };
    const AttentionLayout source = sourceLayout();
    const TransformerStack decoder = stack(words.size());
    const Attended attended{selfLayout(), append, &source, memory_};
    ++position_;
    return decoder.logits(decoder.run(words, attended));
  }

  Ptr<ExpressionGraph> graph_;
  Ptr<const TransformerConfig> config_;
  std::vector<KeysAndValues> memory_;
  std::vector<Cache> caches_;
  size_t position_ = 0;
  /// For each hypothesis: its rows of `memory_`, and its rows of the caches, one per position.
  std::vector<Rows> sources_;
  std::vector<IndexType> ancestors_;
};

class Transformer : public Model {
 public:
  explicit Transformer(const Options& options) : config_(New<const TransformerConfig>(options)) {}

  Expr logits(const Ptr<ExpressionGraph>& graph, const SentencePairs& batch) const override {
    if (batch.source.size() != batch.target.size()) {
      throwError("the batch has {} sources and {} targets", batch.source.size(),
                 batch.target.size());
    }
    const Expr encoded = encode(graph, *config_, batch.source);
    const std::vector<IndexType> lengths = batch.target.lengths();
    std::vector<Word> previous = batch.target.words();
    std::rotate(previous.begin(), previous.end() - 1, previous.end());

    const TransformerStack decoder(graph, *config_, config_->decoder, positionsOf(lengths));
    const AttentionLayout source(graph, lengths, batch.source.lengths());
    return decoder.logits(decoder.run(previous, {.self = AttentionLayout(graph, lengths, lengths),
                                                 .source = &source,
                                                 .memory = decoder.memoryOf(encoded)}));
  }

  UPtr<Decoder> startDecoding(const Ptr<ExpressionGraph>& graph,
                              const Sentences& source) const override {
    if (!graph->isInference()) throwError("decoding needs an inference graph");
    return std::make_unique<TransformerDecoder>(graph, config_, source);
  }

 private:
  Ptr<const TransformerConfig> config_;
};

}  // namespace

Ptr<Model> createModel(const Options& options) { return New<Transformer>(options); }

}  // namespace weft::nmt
