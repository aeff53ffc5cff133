// A stack of Transformer layers over sequences that lie back to back, with a row for each token.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "weft/nn/modules.h"

namespace weft::nn {

/// What a Transformer uses one of its parameters for.
struct WeightRole {
  enum class Block { embeddings, selfAttention, crossAttention, feedForward, top };
  /// `hidden` is a feed-forward map before the activation, and `gate` the one that multiplies that.
  enum class Part {
    query,
    key,
    value,
    output,
    hidden,
    gate,
    layerNorm,
    rmsNorm,
    highway,
    positions,
    queryNorm,
    keyNorm
  };

  Block block;
  Part part;
  /// From 0.
  int layer = 0;
  /// Of `hidden` maps, from 0.
  int number = 0;
  /// Whether a norm comes before its block or, like that of the embeddings, before all layers.
  bool isBefore = false;
  bool isBias = false;
};

/// The tokens that go through a Transformer together.
struct TransformerStep {
  AttentionLayout self;
  std::optional<AttentionLayout> source;
  /// Each token's row of the table of positions, and a bound on those.
  Expr positions;
  int positionRows = 0;
  /// For relative positions: `{sequences or 1, queries, keys}`.
  Expr buckets;
  /// In decoding, where the keys and values of these tokens and of the new sources are cached.
  std::optional<CacheSlots> slots;
  CacheSlots sourceSlots;

  /// For layers with a state of their own: the arguments of `Transformer::advance`.
  std::vector<IndexType> parents, counts;
  /// How many neighbouring tokens attend to each of `Transformer::sources()`.
  std::vector<IndexType> sourceQueries;

  /// Null, or the only tokens whose outputs are needed. That spares the others the last
  /// feed-forward block.
  Expr wanted;
  /// Null, or for each key of `self` the token that gives it.
  Expr keyTokens;

  /// Of a step from `Transformer::advanceInPlace`.
  StepForm form{};

  /// Dropout with one mask, over positions and features, for all sequences.
  Expr dropout(const Expr& x, float rate) const;
};

/// Stands in for a layer's self-attention. `prepare` does what goes before a sublayer.
using Mixer = std::function<Expr(const Expr& x, const Layer& prepare, const TransformerStep& step)>;

struct TransformerConfig {
  enum class Stage { dropout, layerNorm, rmsNorm, residual, highway };
  enum class Positions { none, sinusoids, learned, frozen, relative, rotary };

  /// Rotary positions turn elements `i` and `i + headWidth / 2` of each query's and key's head by
  /// the token's position times `frequencies[i]`, and multiply them by `scale`.
  struct Rotation {
    std::vector<float> frequencies;
    float scale = 1;
  };

  int layers = 1;
  int width = 0;
  int heads = 1;
  /// 0 means `heads`, and `width / heads`.
  int keyHeads = 0;
  int headWidth = 0;
  /// 0 means one over the square root of a head's width.
  double attentionScale = 0;
  bool isCausal = false;
  bool hasCrossAttention = false;
  bool projectsAttention = true;

  /// A feed-forward block has `ffnDepth` linear maps.
  int ffnWidth = 0;
  int ffnDepth = 2;
  ActivationFunction* activation = relu;
  bool isGated = false;

  /// The last two may add the input of their sublayer, or of the stack, or mix it in.
  std::vector<Stage> afterEmbeddings, beforeSublayer, afterSublayer, afterLayers;
  double normEpsilon = 1e-6;

  Positions positions = Positions::sinusoids;
  /// Of a table, whose last row serves all later positions too, or the buckets of relative
  /// positions, whose last serves all from `maxDistance` on.
  int positionRows = 0;
  int maxDistance = 0;
  int firstPosition = 0;

  float dropout = 0;
  float attentionDropout = 0;
  float ffnDropout = 0;
  /// Layer `l`, from 1, starts with weights that are divided by the square root of `l`.
  bool scalesByDepth = false;

  bool hasBiases = true;
  /// Matrices are `{outputs, inputs}` and vectors `{n}`, and not `{inputs, outputs}` and `{1, n}`.
  bool hasPyTorchLayout = true;
  /// Roles that get one name share a parameter. A bias whose name is empty is left out.
  std::function<std::string(const WeightRole&)> nameOf;
  /// If set, makes the Mixer of a layer.
  std::function<Mixer(const Ptr<ExpressionGraph>& graph, int layer)> mixerOf;

  /// Empty, or for each layer the `window` of its self-attention.
  std::vector<int> windows;
  /// For the layers without a window, and for those with one.
  Rotation rotation, rotationInWindow;
  /// The `cap` of all attention.
  float attentionCap = 0;
  /// Whether each head of the queries and the keys goes through an RMS norm.
  bool normalizesHeads = false;
  /// A norm multiplies by its parameter plus this.
  float normOffset = 0;

  /// For the linear maps that have a `LowRank` in the graph: the factor of what that adds, and the
  /// dropout of what it reads.
  float adapterScale = 1;
  float adapterDropout = 0;
};

/// Finds its parameters in the graph once, or creates them there. It holds the caches of decoding,
/// and lasts until the graph's `clear()`.
class Transformer {
 public:
  /// The queries and the keys of a layer's cross-attention, or else of its self-attention. On a
  /// GPU they have the `activationType`.
  struct Probe {
    Expr queries, keys;
  };

  /// The capacities are those of the caches' SequenceRows.
  Transformer(Ptr<ExpressionGraph> graph, TransformerConfig config, size_t capacity = 0,
              size_t sourceCapacity = 0);
  Transformer(Transformer&&) noexcept;
  ~Transformer();

  /// The step for whole sequences, with no cache.
  TransformerStep whole(const std::vector<IndexType>& lengths,
                        const std::vector<IndexType>& sourceLengths = {});
  /// The same for a causal stack without sources, whose sequences all begin with the same `common`
  /// tokens and go on after them. Only the first sequence has those in the step.
  TransformerStep wholeWithCommonStart(const std::vector<IndexType>& lengths, IndexType common);
  /// The next step of decoding, on an inference graph. The sequences go on as in
  /// `SequenceRows::advance`, with at least one token each, and each new one has a source.
  TransformerStep advance(const std::vector<IndexType>& parents,
                          const std::vector<IndexType>& counts,
                          const std::vector<IndexType>& sourceLengths = {});
  /// For a causal stack without sources: one more token for each of `parents`, and then a new
  /// sequence for each prompt. As in `SequenceRows::advanceToPrompts`, the step has only the last
  /// `counts` tokens of a prompt whose beginning is in the cache.
  TransformerStep advanceToPrompts(const std::vector<IndexType>& parents,
                                   std::span<const SequenceRows::Prompt> prompts);
  /// One more token for each of `parents` and no new sequence, in a step whose
  /// tensors are rewritten, so that what is built on it can be captured. It allocates only for a
  /// new form. Null, with nothing changed, if a cache might have to grow or there is a Mixer.
  const TransformerStep* advanceInPlace(const std::vector<IndexType>& parents);
  /// For the last step of decoding, each sequence's rows of the caches.
  const SequenceRows& sequences() const { return own_; }
  /// For the last step, each source's rows of the probed keys.
  const SequenceRows& sources() const { return sources_; }

  /// From a row of embeddings for each token of the step to a row of outputs. `source` has the
  /// rows of the step's new sources, if there are any. `probes` gets one for each layer.
  Expr operator()(const Expr& embeddings, const TransformerStep& step, const Expr& source = nullptr,
                  std::vector<Probe>* probes = nullptr);

 private:
  struct Weights;
  struct Stepping;
  const TransformerConfig& config() const;
  /// Lists the positions of `counts[i]` tokens from `starts[i]` on, and their buckets.
  void listPositions(const std::vector<IndexType>& starts, const std::vector<IndexType>& counts);
  void listBuckets(std::span<const IndexType> starts, int queries, int keys);
  void place(TransformerStep& step, const std::vector<IndexType>& starts);
  void requireDecoding() const;
  /// Lists where each sequence's new tokens start, once the sequences have them.
  void listStarts(const std::vector<IndexType>& counts);
  TransformerStep stepOfOwn(const std::vector<IndexType>& parents,
                            const std::vector<IndexType>& counts);
  /// Lists the queries of each source.
  void advanceSources(const std::vector<IndexType>& parents, const std::vector<IndexType>& counts,
                      const std::vector<IndexType>& sourceLengths);
  TransformerStep& reusableStep(int rows, int mostKeys, int mostSourceKeys, int mostSourceQueries);

  Ptr<ExpressionGraph> graph_;
  UPtr<Weights> weights_;
  SequenceRows own_, sources_;
  UPtr<Stepping> stepping_;
};

}  // namespace weft::nn
