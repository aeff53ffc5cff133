#include "model/transformer.h"

#include <cmath>
#include <map>

#include "model/padded_rows.h"

namespace weft::nmt {
namespace {

// A seed's first values depend on the order in which the parameters are made.
nn::Transformer boundStack(const Ptr<ExpressionGraph>& graph, const EmbeddingTable& table,
                           const nn::TransformerConfig& config, const DecodingRequest& request) {
  table.matrix(graph);
  return {graph, config, request.targetWords, request.sourceWords};
}

/// The two stacks, bound to one graph. Training and decoding differ only in their steps.
class Stacks {
 public:
  Stacks(const Ptr<ExpressionGraph>& graph, const TransformerDescription& description,
         const DecodingRequest& request = {})
      : encoder(description.encoder ? std::optional(boundStack(graph, description.lexicon.source,
                                                               *description.encoder, {}))
                                    : std::nullopt),
        decoder(boundStack(graph, description.lexicon.target, description.decoder, request)),
        graph_(graph),
        description_(description) {}

  /// The outputs for the `wanted` rows of `words`; all if none are.
  Expr run(const nn::TransformerStep& step, const Sentences& sources,
           const std::vector<Word>& words, const std::vector<IndexType>& positions,
           const std::vector<IndexType>& wanted) {
    const Lexicon& lexicon = description_.lexicon;
    Expr encoded;
    if (encoder && sources.size() > 0) {
      const std::vector<IndexType> lengths = sources.lengths();
      encoded = (*encoder)(
          lexicon.embed(graph_, lexicon.source, sources.words(), positionsOf(lengths), false),
          encoder->whole(lengths));
    }
    probes_.clear();  // the old keys would keep the cache from its reuse
    sourceQueries_ = step.sourceQueries;
    wanted_ = wanted.size() < words.size() ? wanted : std::vector<IndexType>();
    const Expr y = wantedRows(
        decoder(lexicon.embed(graph_, lexicon.target, words, positions, !description_.start), step,
                encoded, &probes_));
    // A held node is stored, which costs time.
    for (int layer = 0; !probesAll && layer < std::ssize(probes_); ++layer) {
      if (layer != description_.alignmentLayer) probes_[layer] = {};
    }
    return scaled(y);
  }

  /// The outputs for words that each go on from others.
  Expr run(const nn::TransformerStep& step, const Expr& words) {
    probes_.clear();
    const Lexicon& lexicon = description_.lexicon;
    return scaled(decoder(lexicon.embed(graph_, lexicon.target, words), step));
  }

  /// The outputs for the target words of whole pairs.
  Expr run(const SentencePairs& batch) {
    const Sentences inputs = decoderInputs(batch, description_.start.value_or(0));
    const std::vector<IndexType> lengths = inputs.lengths();
    std::vector<IndexType> wanted;
    for (size_t i = 0, end = 0; i < batch.size(); ++i) {
      end += lengths[i];
      for (size_t row = end - batch.target[i].size(); row < end; ++row) wanted.push_back(row);
    }
    return run(decoder.whole(lengths, batch.source.lengths()), batch.source, inputs.words(),
               positionsOf(lengths), wanted);
  }

  /// The first head's attention from each of those rows to its source.
  Expr alignment() const {
    if (probes_.empty()) throwError("this model has no alignment with a source");
    const nn::Transformer::Probe& probe = probes_.at(description_.alignmentLayer);
    const nn::TransformerConfig& config = description_.decoder;
    const int width = probe.queries->shape()[-1] / config.heads;
    const PaddedRows queries =
        PaddedRows::ofSentences(sourceQueries_, firstRows(sourceQueries_.size()));
    PaddedRows keys;
    std::vector<IndexType> real;
    const size_t longest = queries.longest();
    for (size_t s = 0; s < sourceQueries_.size(); ++s) {
      keys.sentences.emplace_back(decoder.sources()[s].begin(), decoder.sources()[s].end());
      for (size_t i = 0; i < sourceQueries_[s]; ++i) real.push_back(s * longest + i);
    }
    const Expr scores =
        bdot(narrow(queries.of(probe.queries), -1, 0, width),
             narrow(keys.of(probe.keys), -1, 0, width), false, true, scaleOf(width));
    const Expr mask =
        reshape(keys.mask(graph_, 0, -INFINITY), {scores->shape()[0], 1, scores->shape()[2]});
    return softmax(wantedRows(rows(flatten_2d(scores + mask), real)));
  }

  /// As `Model::attention` gives it, after a run of one whole pair.
  std::vector<Expr> attention() const {
    const int heads = description_.decoder.heads;
    const auto byHead = [&](const Expr& x) {
      return transpose(reshape(x, {x->shape()[0], heads, x->shape()[1] / heads}), {1, 0, 2});
    };
    std::vector<Expr> layers;
    for (const auto& [queries, keys] : probes_) {
      const Expr scores = bdot(byHead(wantedRows(queries)), byHead(keys), false, true,
                               scaleOf(keys->shape()[1] / heads));
      layers.push_back(flatten_2d(mean(softmax(scores), 0)));
    }
    return layers;
  }

  std::optional<nn::Transformer> encoder;
  nn::Transformer decoder;
  bool probesAll = false;

 private:
  double scaleOf(int headWidth) const {
    const double own = description_.decoder.attentionScale;
    return own != 0 ? own : 1 / std::sqrt(headWidth);
  }

  Expr scaled(const Expr& y) const {
    return description_.outputScale == 1 ? y : y * description_.outputScale;
  }
  Expr wantedRows(const Expr& x) const { return wanted_.empty() ? x : rows(x, wanted_); }

  Ptr<ExpressionGraph> graph_;
  const TransformerDescription& description_;
  std::vector<nn::Transformer::Probe> probes_;
  std::vector<IndexType> sourceQueries_, wanted_;
};

class TransformerDecoder : public Decoder {
 public:
  TransformerDecoder(const Ptr<ExpressionGraph>& graph,
                     Ptr<const TransformerDescription> description, const DecodingRequest& request)
      : graph_(graph),
        description_(std::move(description)),
        stacks_(graph, *description_, request),
        outputs_(description_->lexicon.outputLayer(graph)) {}

  Expr step(const std::vector<IndexType>& parents, const std::vector<Word>& last,
            const Arrivals& arrivals) override {
    outputs_.advance(parents, last, arrivals);
    std::vector<Word> words = last;
    std::vector<IndexType> counts(parents.size(), 1);
    std::vector<IndexType> wanted = firstRows(parents.size());
    // The embeddings ask only whether a position is the first.
    std::vector<IndexType> positions = counts;
    const Word start = description_->start.value_or(0);
    for (size_t i = 0; i < arrivals.sources.size(); ++i) {
      const std::span prompt =
          arrivals.prompts.size() > 0 ? arrivals.prompts[i] : std::span(&start, 1);
      words.insert(words.end(), prompt.begin(), prompt.end());
      for (IndexType position = 0; position < prompt.size(); ++position)
        positions.push_back(position);
      counts.push_back(prompt.size());
      wanted.push_back(words.size() - 1);
    }
    return outputs_.logits(
        stacks_.run(stacks_.decoder.advance(parents, counts, arrivals.sources.lengths()),
                    arrivals.sources, words, positions, wanted));
  }

  std::optional<nn::StepForm> prepare(const std::vector<IndexType>& parents,
                                      const std::vector<Word>& last) override {
    if (outputs_.hasShortlists() || parents.size() != last.size()) return std::nullopt;
    prepared_ = stacks_.decoder.advanceInPlace(parents);
    if (!prepared_) return std::nullopt;
    outputs_.advance(parents, last, noArrivals_);
    Expr& words = words_[last.size()];
    if (!words) {
      words = graph_->indices(last);
      graph_->forward();
    }
    words->val()->set(last);
    return prepared_->form;
  }

  Expr buildPrepared() override {
    if (!prepared_) throwError("decoder: no step has been prepared");
    return outputs_.logits(stacks_.run(*prepared_, words_.at(prepared_->positions->shape()[0])));
  }

  Expr alignment() override { return stacks_.alignment(); }

 private:
  Ptr<ExpressionGraph> graph_;
  Ptr<const TransformerDescription> description_;
  Stacks stacks_;
  OutputLayers outputs_;
  const Arrivals noArrivals_;
  const nn::TransformerStep* prepared_ = nullptr;
  /// The input of the prepared steps with so many rows.
  std::map<size_t, Expr> words_;
};

class TransformerModel : public AligningModel {
 public:
  explicit TransformerModel(TransformerDescription description)
      : description_(New<const TransformerDescription>(std::move(description))) {}

  Expr build(const Ptr<ExpressionGraph>& graph, const SentencePairs& batch,
             Expr* alignment) const override {
    Stacks stacks(graph, *description_);
    const Expr hidden = stacks.run(batch);
    if (alignment) *alignment = stacks.alignment();
    return description_->lexicon.outputLayer(graph).logits(hidden);
  }

  std::vector<Expr> attention(const Ptr<ExpressionGraph>& graph,
                              const SentencePairs& pair) const override {
    Stacks stacks(graph, *description_);
    stacks.probesAll = true;
    stacks.run(pair);
    return stacks.attention();
  }

  UPtr<Decoder> startDecoding(const Ptr<ExpressionGraph>& graph,
                              const DecodingRequest& request) const override {
    return std::make_unique<TransformerDecoder>(graph, description_, request);
  }

 private:
  Ptr<const TransformerDescription> description_;
};

}  // namespace

Ptr<Model> createTransformer(TransformerDescription description) {
  return New<TransformerModel>(std::move(description));
}

}  // namespace weft::nmt
