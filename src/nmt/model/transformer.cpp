#include "model/transformer.h"

#include <algorithm>
#include <map>

#include "model/padded_rows.h"
#include "model/probed_attention.h"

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
  Expr run(nn::TransformerStep step, const Sentences& sources, const std::vector<Word>& words,
           const std::vector<IndexType>& positions, const std::vector<IndexType>& wanted) {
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
    if ((step.slots || description_.context > 0) && !wanted_.empty())
      step.wanted = graph_->indices(wanted_);
    Expr y = decoder(lexicon.embed(graph_, lexicon.target, words, positions, !description_.start),
                     step, encoded, encoder || description_.context > 0 ? &probes_ : nullptr);
    if (!step.wanted) y = wantedRows(y);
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

  /// The outputs for the target words of whole pairs. The first `common` words of all their prompts
  /// are the same, and are read once.
  Expr run(const SentencePairs& batch, IndexType common = 0) {
    const size_t context = description_.context;
    const Sentences inputs = decoderInputs(batch, description_.start.value_or(0), context > 0);
    const std::vector<IndexType> lengths = inputs.lengths();
    if (context > 0) requireWithinContext("a text", std::ranges::max(lengths), context);
    std::vector<Word> words;
    std::vector<IndexType> positions, wanted;
    for (size_t i = 0; i < batch.size(); ++i) {
      for (IndexType position = i == 0 ? 0 : common; position < lengths[i]; ++position) {
        if (position + batch.target[i].size() >= lengths[i]) wanted.push_back(words.size());
        words.push_back(inputs[i][position]);
        positions.push_back(position);
      }
    }
    return run(common > 0 ? decoder.wholeWithCommonStart(lengths, common)
                          : decoder.whole(lengths, batch.source.lengths()),
               batch.source, words, positions, wanted);
  }

  /// From each of those rows to its source.
  Expr alignment(const std::vector<PromptedRows>& prompted) const {
    if (probes_.empty()) throwError("this model has no alignment with a source");
    const ProbedAttention probed = probedAt(description_.alignmentLayer);
    return encoder ? probed.ofFirstHead(sourceQueries_, decoder.sources(), wanted_)
                   : probed.ofPrompts(prompted);
  }

  /// As `Model::attention` gives it, after a run of one whole pair.
  std::vector<Expr> attention(size_t sourceWords) const {
    if (probes_.empty()) throwError("this model has no alignment with a source");
    std::vector<Expr> layers;
    layers.reserve(probes_.size());
    for (size_t layer = 0; layer < probes_.size(); ++layer)
      layers.push_back(
          narrow(probedAt(layer).meanOfHeads(wanted_, {}, !encoder), 1, 0, sourceWords));
    return layers;
  }

  const std::vector<IndexType>& wanted() const { return wanted_; }

  std::optional<nn::Transformer> encoder;
  nn::Transformer decoder;
  bool probesAll = false;

 private:
  ProbedAttention probedAt(size_t layer) const { return {probes_.at(layer), description_.decoder}; }

  Expr scaled(const Expr& y) const {
    return description_.outputScale == 1 ? y : y * description_.outputScale;
  }
  Expr wantedRows(const Expr& x) const { return wanted_.empty() ? x : rows(x, wanted_); }

  Ptr<ExpressionGraph> graph_;
  const TransformerDescription& description_;
  std::vector<nn::Transformer::Probe> probes_;
  std::vector<IndexType> sourceQueries_, wanted_;
};

/// The rows of each pair, when a language model has read the whole batch.
std::vector<PromptedRows> promptedRowsOf(const SentencePairs& batch) {
  std::vector<PromptedRows> all(batch.size());
  for (size_t i = 0, row = 0; i < batch.size(); ++i) {
    auto& [queries, keys, promptLength] = all[i];
    promptLength = batch.source[i].size();
    for (size_t n = 1; n < promptLength + batch.target[i].size(); ++n, ++row) {
      keys.push_back(row);
      if (n >= promptLength) queries.push_back(row);
    }
  }
  return all;
}

/// How many words all prompts begin with. Each keeps its last, whose output predicts the answer.
IndexType commonStartOf(const Sentences& prompts) {
  if (prompts.size() < 2) return 0;
  std::span<const Word> common = prompts[0];
  for (size_t i = 0; i < prompts.size(); ++i) {
    const std::span<const Word> own = prompts[i].first(std::max<size_t>(prompts[i].size(), 1) - 1);
    common = {common.begin(), std::ranges::mismatch(common, own).in1};
  }
  return common.size();
}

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
    if (description_->context > 0) return stepWithPrompts(parents, last, arrivals);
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
    if (description_->context > 0) followPromptLengths(parents);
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

  size_t unread(std::span<const Word> source) const override {
    return description_->context > 0 ? stacks_.decoder.sequences().unread(source) : 0;
  }

  Expr alignment() override {
    std::vector<PromptedRows> prompted;
    for (IndexType i = 0; i < promptLengths_.size(); ++i) {
      const std::span<const IndexType> keys = stacks_.decoder.sequences()[i];
      prompted.push_back({{stacks_.wanted().empty() ? i : stacks_.wanted()[i]},
                          {keys.begin(), keys.end()},
                          promptLengths_[i]});
    }
    return stacks_.alignment(prompted);
  }

 private:
  void followPromptLengths(const std::vector<IndexType>& parents) {
    promptLengths_.swap(promptLengthsBefore_);
    promptLengths_.clear();
    for (const IndexType parent : parents) promptLengths_.push_back(promptLengthsBefore_[parent]);
  }

  /// A language model's step. What is read ahead is one more sequence, from which nothing goes on.
  Expr stepWithPrompts(const std::vector<IndexType>& parents, const std::vector<Word>& last,
                       const Arrivals& arrivals) {
    const size_t hypotheses = parents.size() + arrivals.sources.size();
    if (hypotheses > 0 || arrivals.ahead.empty()) outputs_.advance(parents, last, arrivals);
    followPromptLengths(parents);
    std::vector<nn::SequenceRows::Prompt> prompts;
    for (size_t i = 0; i < arrivals.sources.size(); ++i)
      promptLengths_.push_back(prompts.emplace_back(arrivals.sources[i]).size());
    if (!arrivals.ahead.empty()) prompts.emplace_back(arrivals.ahead);

    const nn::TransformerStep step = stacks_.decoder.advanceToPrompts(parents, prompts);
    std::vector<Word> words = last;
    std::vector<IndexType> wanted = firstRows(parents.size());
    for (size_t i = 0; i < prompts.size(); ++i) {
      const std::span<const Word> own = prompts[i].last(step.counts[parents.size() + i]);
      words.insert(words.end(), own.begin(), own.end());
      wanted.push_back(words.size() - 1);
    }
    // With no hypothesis, one output is still needed to make the step run.
    wanted.resize(std::max<size_t>(hypotheses, 1));
    const Expr hidden = stacks_.run(step, {}, words, {}, wanted);
    return hypotheses > 0 ? outputs_.logits(hidden) : hidden;
  }

  Ptr<ExpressionGraph> graph_;
  Ptr<const TransformerDescription> description_;
  Stacks stacks_;
  OutputLayers outputs_;
  const Arrivals noArrivals_;
  const nn::TransformerStep* prepared_ = nullptr;
  /// The input of the prepared steps with so many rows.
  std::map<size_t, Expr> words_;
  /// Of each hypothesis of a language model.
  std::vector<size_t> promptLengths_, promptLengthsBefore_;
};

class TransformerModel : public AligningModel {
 public:
  explicit TransformerModel(TransformerDescription description)
      : description_(New<const TransformerDescription>(std::move(description))) {}

  Expr build(const Ptr<ExpressionGraph>& graph, const SentencePairs& batch,
             Expr* alignment) const override {
    Stacks stacks(graph, *description_);
    // A score must have the same bits in any batch, and an update need not.
    const bool shares = context() > 0 && !graph->isInference() && !alignment;
    const Expr hidden = stacks.run(batch, shares ? commonStartOf(batch.source) : 0);
    if (alignment) *alignment = stacks.alignment(promptedRowsOf(batch));
    return description_->lexicon.outputLayer(graph).logits(hidden);
  }

  // A language model's logits for a long text would take gigabytes, so they come in parts.
  Expr costs(const Ptr<ExpressionGraph>& graph, const SentencePairs& batch,
             float labelSmoothing) const override {
    constexpr size_t kMostRows = 256;
    const std::vector<Word>& labels = batch.target.words();
    if (context() == 0 || !graph->isInference())
      return AligningModel::costs(graph, batch, labelSmoothing);
    const Expr hidden = Stacks(graph, *description_).run(batch);
    const OutputLayer output = description_->lexicon.outputLayer(graph);
    const Expr all = graph->indices(labels);
    std::vector<Expr> parts;
    for (size_t first = 0; first < labels.size(); first += kMostRows) {
      const size_t count = std::min(kMostRows, labels.size() - first);
      parts.push_back(cross_entropy(output.logits(narrow(hidden, 0, first, count)),
                                    narrow(all, 0, first, count), labelSmoothing));
    }
    return concatenate(parts, 0);
  }

  size_t context() const override { return description_->context; }

  std::vector<Expr> attention(const Ptr<ExpressionGraph>& graph,
                              const SentencePairs& pair) const override {
    Stacks stacks(graph, *description_);
    stacks.probesAll = true;
    stacks.run(pair);
    return stacks.attention(pair.source[0].size());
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
