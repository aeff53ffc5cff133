// Marian's recurrent model: a bidirectional encoder, and a conditional cell around additive
// attention.
#include <algorithm>
#include <cmath>

#include "arch/marian.h"
#include "model/padded_rows.h"
#include "model/recurrence.h"
#include "weft/operators.h"

namespace weft::nmt {
namespace {

struct S2sConfig {
  S2sConfig(const Options& options, Lexicon tables)
      : lexicon(std::move(tables)),
        encoderType(options.get<std::string>("enc-type")),
        encoderDepth(options.get<int>("enc-depth")),
        encoderCells(options.get<int>("enc-cell-depth")),
        decoderDepth(options.get<int>("dec-depth")),
        baseCells(options.get<int>("dec-cell-base-depth")),
        highCells(options.get<int>("dec-cell-high-depth")),
        skips(options.get<bool>("skip")),
        encoderCell{options.get<std::string>("enc-cell"), options.get<int>("dim-rnn"),
                    options.get<bool>("layer-normalization"),
                    options.command() == Command::train ? options.get<float>("dropout-rnn") : 0},
        decoderCell(encoderCell) {
    decoderCell.kind = options.get<std::string>("dec-cell");
  }

  Lexicon lexicon;
  std::string encoderType;
  int encoderDepth, encoderCells, decoderDepth, baseCells, highCells;
  bool skips;
  CellConfig encoderCell, decoderCell;
};

/// `x * W + b`; with layer normalization the bias comes after the norm. `bias` may be empty.
Expr normalizedDense(const S2sConfig& config, const Expr& x, int width, const std::string& weight,
                     const std::string& bias, const std::string& gamma) {
  const Ptr<ExpressionGraph> graph = x->graph();
  const Expr matrix = graph->param(weight, {x->shape()[-1], width}, inits::glorotUniform());
  const Expr row = bias.empty() ? nullptr : graph->param(bias, {1, width}, inits::zeros());
  if (!config.decoderCell.normalizes) return row ? affine(x, matrix, row) : dot(x, matrix);
  return layerNorm(dot(x, matrix), graph->param(gamma, {1, width}, inits::ones()), row);
}

std::string numbered(const char* label, int number) { return label + std::to_string(number); }

Expr encodeRecurrently(const Ptr<ExpressionGraph>& graph, const S2sConfig& config,
                       const Sentences& source) {
  const std::vector<IndexType> lengths = source.lengths();
  const auto layer = [&](const std::string& name, int level, bool backwards, bool skips,
                         const Expr& x) {
    const StackedCell cell(graph, config.encoderCell, config.encoderCells, x->shape()[-1],
                           [&](int j) {
                             return name + (level > 1 ? numbered("_l", level) : "") +
                                    (level > 1 || j > 1 ? numbered("_cell", j) : "");
                           });
    const Expr y = PackedSequences(lengths, backwards)
                       .scan(cell.cells[0].read(x), config.encoderCell.width,
                             [&](const RnnInputs& inputs, const RnnState& state) {
                               return cell.step(inputs, state);
                             });
    return config.skips && skips ? y + x : y;
  };

  const int pairedLayers = config.encoderType == "bi-unidirectional" ? 1 : config.encoderDepth;
  Expr forward = config.lexicon.embed(graph, config.lexicon.source, source.words(),
                                      positionsOf(lengths), false);
  Expr backward = forward;
  for (int level = 1; level <= pairedLayers; ++level) {
    const bool turns = config.encoderType == "alternating" && level % 2 == 0;
    forward = layer("encoder_bi", level, turns, level > 1, forward);
    backward = layer("encoder_bi_r", level, !turns, level > 1, backward);
  }
  Expr context = concatenate({forward, backward}, -1);
  for (int level = pairedLayers + 1; level <= config.encoderDepth; ++level)
    context = layer("encoder", level, false, level > 2, context);
  return context;
}

/// The decoder's layers, with a row for each sentence or hypothesis that is still going.
class Conditional {
 public:
  struct Output {
    Expr top;
    Expr attended;
  };

  Conditional(const Ptr<ExpressionGraph>& graph, const S2sConfig& config, const Sentences& source,
              const PaddedRows& going)
      : config_(config) {
    const Expr words = encodeRecurrently(graph, config, source);
    const int width = words->shape()[-1];
    context_ = going.of(words);
    keys_ = going.of(normalizedDense(config, words, width, "decoder_Wc_att", "decoder_b_att",
                                     "decoder_att_gamma1"));
    mask_ = going.mask(graph, 0, -INFINITY);

    const CellConfig& cell = config.decoderCell;
    const Expr real = going.mask(graph, 1, 0);
    const Expr start =
        tanh(normalizedDense(config, mixed(real) / sum(real, -1), cell.width, "decoder_ff_state_W",
                             "decoder_ff_state_b", "decoder_ff_state_gamma"));
    states_.assign(config.decoderDepth, {start, start});
    for (int j = 1; j <= config.baseCells; ++j) {
      const int inputs[] = {config.lexicon.target.width, width, 0};
      base_.emplace_back(graph, cell, numbered("decoder_cell", j), inputs[std::min(j, 3) - 1],
                         j > 1);
    }
    for (int level = 2; level <= config.decoderDepth; ++level) {
      high_.emplace_back(graph, cell, config.highCells, cell.width, [&](int j) {
        return numbered("decoder_l", level) + numbered("_cell", j);
      });
    }
  }

  void select(const std::vector<IndexType>& kept) {
    for (RnnState& state : states_) state = state.select(kept);
    for (Expr* perRow : {&context_, &keys_, &mask_}) *perRow = rows(*perRow, kept);
  }

  void append(const Conditional& more) {
    for (size_t i = 0; i < states_.size(); ++i)
      states_[i] = states_[i].regrouped(firstRows(mask_->shape()[0]), more.states_[i]);
    context_ = stackedWithFiller({context_, more.context_}, 0);
    keys_ = stackedWithFiller({keys_, more.keys_}, 0);
    mask_ = stackedWithFiller({mask_, more.mask_}, -INFINITY);
  }

  Output step(const Expr& embeddings) {
    RnnState& state = states_[0];
    state = base_[0].step(base_[0].read(embeddings), state);
    const Expr attended = attend(state.output);
    for (size_t j = 1; j < base_.size(); ++j)
      state = base_[j].step(j == 1 ? base_[j].read(attended) : RnnInputs(), state);
    Expr top = state.output;
    for (size_t i = 0; i < high_.size(); ++i) {
      RnnState& own = states_[i + 1];
      own = high_[i].step(high_[i].cells[0].read(top), own);
      top = config_.skips ? own.output + top : own.output;
    }
    for (const RnnState& own : states_) {
      checkpointed(own.output);
      checkpointed(own.cell);
    }
    return {top, checkpointed(attended)};
  }

  Expr hidden(const Expr& embeddings, const Output& output) const {
    std::vector<Expr> terms;
    for (const Expr& x : {embeddings, output.top, output.attended}) {
      const auto named = [&](const char* role) {
        return "decoder_ff_logit_l1" + numbered(role, static_cast<int>(terms.size()));
      };
      terms.push_back(normalizedDense(config_, x, config_.lexicon.target.width, named("_W"),
                                      named("_b"), named("_gamma")));
    }
    return tanh(terms);
  }

  const Expr& weights() const { return weights_; }

 private:
  // Not a product, whose rounding would depend on the longest sentence of the batch.
  Expr mixed(const Expr& weights) const {
    return flatten_2d(
        sum(context_ * reshape(weights, {weights->shape()[0], weights->shape()[1], 1}), 1));
  }

  Expr attend(const Expr& state) {
    const int width = context_->shape()[-1];
    const Expr query =
        normalizedDense(config_, state, width, "decoder_W_comb_att", "", "decoder_att_gamma2");
    const Expr scorer = state->graph()->param("decoder_U_att", {width, 1}, inits::glorotUniform());
    const Expr scores = dot(tanh(keys_ + reshape(query, {query->shape()[0], 1, width})), scorer);
    weights_ = softmax(reshape(scores, mask_->shape()) + mask_);
    return mixed(weights_);
  }

  const S2sConfig& config_;
  Expr context_, keys_, mask_, weights_;
  std::vector<RnnCell> base_;
  std::vector<StackedCell> high_;
  std::vector<RnnState> states_;
};

class S2sDecoder : public Decoder {
 public:
  S2sDecoder(const Ptr<ExpressionGraph>& graph, Ptr<const S2sConfig> config)
      : graph_(graph), config_(std::move(config)), outputs_(config_->lexicon.outputLayer(graph)) {}

  Expr step(const std::vector<IndexType>& parents, const std::vector<Word>& last,
            const Arrivals& arrivals) override {
    outputs_.advance(parents, last, arrivals);
    const Sentences& sources = arrivals.sources;
    if (!parents.empty()) layers_->select(parents);
    if (sources.size() > 0) {
      auto more = std::make_unique<Conditional>(
          graph_, *config_, sources,
          PaddedRows::ofSentences(sources.lengths(), firstRows(sources.size())));
      if (parents.empty()) {
        layers_ = std::move(more);
      } else {
        layers_->append(*more);
      }
    }
    std::vector<Word> words = last;
    std::vector<IndexType> isLater(words.size(), 1);
    words.resize(words.size() + sources.size());
    isLater.resize(words.size());
    const Expr embeddings =
        config_->lexicon.embed(graph_, config_->lexicon.target, words, isLater, true);
    return outputs_.logits(layers_->hidden(embeddings, layers_->step(embeddings)));
  }

  Expr alignment() override { return layers_ ? layers_->weights() : Decoder::alignment(); }

 private:
  Ptr<ExpressionGraph> graph_;
  Ptr<const S2sConfig> config_;
  OutputLayers outputs_;
  UPtr<Conditional> layers_;
};

class S2s : public AligningModel {
 public:
  explicit S2s(Ptr<const S2sConfig> config) : config_(std::move(config)) {}

  Expr build(const Ptr<ExpressionGraph>& graph, const SentencePairs& batch,
             Expr* alignment) const override {
    const Sentences inputs = decoderInputs(batch, 0);
    const std::vector<IndexType> lengths = batch.target.lengths();
    const PackedSequences packed(lengths);
    Conditional layers(graph, *config_, batch.source,
                       PaddedRows::ofSentences(batch.source.lengths(), packed.sentences));
    const Expr embeddings = config_->lexicon.embed(graph, config_->lexicon.target, inputs.words(),
                                                   positionsOf(lengths), true);
    std::vector<Expr> tops;
    std::vector<Expr> attended;
    std::vector<Expr> weights;
    for (const Expr& ofStep : packed.bySteps(embeddings)) {
      const int going = ofStep->shape()[0];
      if (!tops.empty() && going < tops.back()->shape()[0]) layers.select(firstRows(going));
      const Conditional::Output output = layers.step(ofStep);
      tops.push_back(output.top);
      attended.push_back(output.attended);
      if (alignment) weights.push_back(layers.weights());
    }
    if (alignment) *alignment = packed.inWordOrder(weights);
    const Expr hidden =
        layers.hidden(embeddings, {packed.inWordOrder(tops), packed.inWordOrder(attended)});
    return config_->lexicon.outputLayer(graph).logits(hidden);
  }

  UPtr<Decoder> startDecoding(const Ptr<ExpressionGraph>& graph,
                              const DecodingRequest& /*request*/) const override {
    return std::make_unique<S2sDecoder>(graph, config_);
  }

 private:
  Ptr<const S2sConfig> config_;
};

ModelDescription describeS2s(const StoredModel& stored, const Options& options) {
  ModelDescription description = describeMarianTables(stored, options, "decoder_ff_logit_l2");
  description.model = New<S2s>(New<const S2sConfig>(options, description.lexicon));
  return description;
}

}  // namespace

extern const Architecture kS2s{"s2s", false, describeS2s};

}  // namespace weft::nmt
