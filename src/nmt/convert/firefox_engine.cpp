#include "convert/firefox_engine.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "weft/nmt/corpus.h"
#include "weft/nn/layers.h"
#include "weft/operators.h"

namespace weft::nmt {
namespace {

/// An output has at most this many times the tokens of its source.
constexpr size_t kFirefoxLengthFactor = 2;
/// The largest activation of a product depends on it. Mozilla's recipe calibrates with as many.
constexpr size_t kSentencesInBatch = 32;

float multiplierOf(const std::string& matrix, const std::vector<io::Item>& items) {
  const auto found = std::ranges::find(items, matrix + kMultiplierSuffix, &io::Item::name);
  if (found == items.end()) throwError("the model lacks {}{}", matrix, kMultiplierSuffix);
  float multiplier = 0;
  std::memcpy(&multiplier, found->data(), sizeof multiplier);
  return multiplier;
}

}  // namespace

struct FirefoxEngine::Batch {
  struct Member {
    const Sentence* source;
    Sentence* output;
    std::vector<Word> candidates;
    /// Its rows of the keys of the sources, and of the outputs.
    std::vector<IndexType> sourceRows, outputRows;
  };

  /// Each sentence that goes on has one query, and those keys.
  AttentionLayout layoutOf(const Ptr<ExpressionGraph>& graph,
                           std::vector<IndexType> Member::* keys) const {
    std::vector<IndexType> lengths, all;
    for (const Member& member : members) {
      lengths.push_back((member.*keys).size());
      all.insert(all.end(), (member.*keys).begin(), (member.*keys).end());
    }
    return {graph, std::vector<IndexType>(members.size(), 1), lengths, all};
  }

  std::vector<Member> members;
  std::vector<LayerState> layers;
  Expr positions;
  IndexType position = 0, outputRows = 0;
};

FirefoxEngine::FirefoxEngine(FirefoxShape shape, const std::vector<io::Item>& items,
                             FirefoxArithmetic arithmetic, size_t threads)
    : shape_(std::move(shape)), graph_(New<ExpressionGraph>(true)) {
  graph_->setDevice(CPU0);
  graph_->getBackend()->setThreads(threads);
  const bool isFloat = arithmetic == FirefoxArithmetic::float32;
  for (const io::Item& item : items) {
    if (item.name.starts_with("special:") || item.name.ends_with(kMultiplierSuffix)) continue;
    const bool isTable = item.name.ends_with("Wemb");
    const bool isMatrix = !isTable && item.shape[0] > 1;
    if (isFloat || !isMatrix) {
      std::vector<io::Item> floats{item};
      floats[0].convert(Type::float32);
      graph_->load(floats, false);
    }
    if (isMatrix || item.name == shape_.targetTable) {
      products_.try_emplace(item.name, *graph_, item, isTable, arithmetic,
                            isFloat ? 1 : multiplierOf(item.name, items));
    }
  }
  graph_->forward();
}

Expr FirefoxEngine::linear(const std::string& scope, const std::string& name, const Expr& x) {
  return products_.at(scope + "_W" + name)(x) + graph_->get(scope + "_b" + name);
}

Expr FirefoxEngine::normalizedSum(const std::string& scope, const Expr& x, const Expr& y) const {
  return layerNorm(y + x, graph_->get(scope + "_ln_scale"), graph_->get(scope + "_ln_bias"), 1e-6);
}

Expr FirefoxEngine::attend(const std::string& scope, const Expr& x, const Expr& keys,
                           const Expr& values, const AttentionLayout& layout) {
  const Expr y =
      packedAttention(linear(scope, "q", x), keys, values, layout, {.heads = shape_.heads});
  return normalizedSum(scope + "_Wo", x, linear(scope, "o", y));
}

Expr FirefoxEngine::feedForward(const std::string& layer, const Expr& x) {
  const std::string scope = layer + "_ffn";
  const Expr hidden = nn::activationByName(shape_.activation)(linear(scope, "1", x));
  return normalizedSum(scope + "_ffn", x, linear(scope, "2", hidden));
}

Expr FirefoxEngine::recur(const std::string& layer, const Expr& x, LayerState& state) {
  const std::string scope = layer + "_rnn";
  if (!state.cell) state.cell = graph_->zeros(x->shape());
  state.cell = highway(state.cell, products_.at(scope + "_W")(x), linear(scope, "f", x));
  return normalizedSum(scope + "_ffn", x, relu(state.cell));
}

Expr FirefoxEngine::embed(const std::string& table, const std::vector<Word>& words) const {
  return rows(graph_->get(table), words) * std::sqrt(static_cast<float>(shape_.width));
}

void FirefoxEngine::encode(Batch& batch) {
  Sentences sources;
  std::vector<IndexType> positions;
  for (Batch::Member& member : batch.members) {
    sources.add(*member.source);
    for (IndexType position = 0; position < member.source->size(); ++position) {
      member.sourceRows.push_back(positions.size());
      positions.push_back(position);
    }
  }
  const std::vector<IndexType> lengths = sources.lengths();
  const auto longest = static_cast<int>(kFirefoxLengthFactor * std::ranges::max(lengths));
  batch.positions =
      graph_->constant({longest, shape_.width}, inits::sinusoidalPositionEmbeddings(0));
  const AttentionLayout layout(graph_, lengths, lengths);
  Expr x = embed(shape_.sourceTable, sources.words()) + rows(batch.positions, positions);
  for (int number = 1; number <= shape_.encoderLayers; ++number) {
    const std::string layer = fmt::format("encoder_l{}", number);
    const std::string self = layer + "_self";
    x = feedForward(layer, attend(self, x, linear(self, "k", x), linear(self, "v", x), layout));
  }
  for (const int number : shape_.decoderLayers) {
    const std::string context = fmt::format("decoder_l{}_context", number);
    batch.layers.push_back({linear(context, "k", x), linear(context, "v", x)});
  }
}

Expr FirefoxEngine::step(Batch& batch) {
  std::vector<Word> words;
  for (Batch::Member& member : batch.members) {
    if (batch.position > 0) words.push_back(member.output->back());
    member.outputRows.push_back(batch.outputRows++);
  }
  Expr x = rows(batch.positions, std::vector(batch.members.size(), batch.position++));
  if (!words.empty()) x = embed(shape_.targetTable, words) + x;
  const AttentionLayout ofSources = batch.layoutOf(graph_, &Batch::Member::sourceRows);
  for (size_t i = 0; i < batch.layers.size(); ++i) {
    LayerState& state = batch.layers[i];
    const std::string layer = fmt::format("decoder_l{}", shape_.decoderLayers[i]);
    const std::string self = layer + "_self";
    const auto extend = [&](Expr& cache, const char* name) {
      cache = cache ? concatenate({cache, linear(self, name, x)}, 0) : linear(self, name, x);
      return cache;
    };
    x = shape_.hasSsru ? recur(layer, x, state)
                       : attend(self, x, extend(state.keys, "k"), extend(state.values, "v"),
                                batch.layoutOf(graph_, &Batch::Member::outputRows));
    x = feedForward(layer,
                    attend(layer + "_context", x, state.sourceKeys, state.sourceValues, ofSources));
  }
  return products_.at(shape_.targetTable)(x) + graph_->get("decoder_ff_logit_out_b");
}

void FirefoxEngine::advance(Batch& batch, const Expr& logits, const Search& search) {
  std::vector<Batch::Member> going;
  std::vector<IndexType> kept;
  for (size_t row = 0; row < batch.members.size(); ++row) {
    Batch::Member& member = batch.members[row];
    const float* own = logits->val()->data<const float>() + row * logits->shape()[1];
    const Word best = std::ranges::max(member.candidates, {}, [&](Word word) { return own[word]; });
    member.output->push_back(best);
    if (best == search.end || batch.position == kFirefoxLengthFactor * member.source->size()) {
      if (search.onProgress) search.onProgress(member.output->size());
    } else {
      kept.push_back(row);
      going.push_back(std::move(member));
    }
  }
  batch.members = std::move(going);
  for (LayerState& state : batch.layers) {
    if (state.cell && !kept.empty()) state.cell = rows(state.cell, kept);
  }
}

std::vector<Sentence> FirefoxEngine::translate(const std::vector<Sentence>& sources,
                                               const Search& search) {
  std::vector<size_t> order(sources.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) { return sources[i].size(); });
  std::vector<Word> allWords(graph_->get(shape_.targetTable)->shape()[0]);
  std::iota(allWords.begin(), allWords.end(), 0);

  std::vector<Sentence> outputs(sources.size());
  for (size_t next = 0; next < order.size();) {
    graph_->clear();
    Batch batch;
    for (; next < order.size() && batch.members.size() < kSentencesInBatch; ++next) {
      const Sentence& source = sources[order[next]];
      std::vector<Word> words = search.shortlist ? search.shortlist->wordsFor(source) : allWords;
      std::erase(words, search.unknown);
      batch.members.push_back({&source, &outputs[order[next]], std::move(words)});
    }
    encode(batch);
    while (!batch.members.empty()) {
      const Expr logits = step(batch);
      graph_->forward();
      advance(batch, logits, search);
    }
  }
  return outputs;
}

std::map<std::string, float> FirefoxEngine::calibratedMultipliers() const {
  std::map<std::string, float> multipliers;
  for (const auto& [name, product] : products_) multipliers[name] = product.calibratedMultiplier();
  return multipliers;
}

}  // namespace weft::nmt
