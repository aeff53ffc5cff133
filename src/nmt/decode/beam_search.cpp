#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "decode/word_rules.h"
#include "weft/operators.h"

namespace weft::nmt {
namespace {

void sortAndMerge(std::vector<Word>& words) {
  std::ranges::sort(words);
  words.erase(std::unique(words.begin(), words.end()), words.end());
}

/// Puts each shortlist in order, with its prefix in it, and returns the words of them all.
std::vector<Word> completeShortlists(std::vector<Guidance>& guidance, size_t words) {
  std::vector<Word> all;
  for (auto& [prefix, shortlist, seed] : guidance) {
    if (shortlist.empty() != guidance[0].shortlist.empty())
      throwError("beamSearch: some sentences have no shortlist");
    if (!prefix.empty() && std::ranges::max(prefix) >= words)
      throwError("beamSearch: a prefix has a word that the vocabulary lacks");
    if (shortlist.empty()) continue;
    shortlist.insert(shortlist.end(), prefix.begin(), prefix.end());
    sortAndMerge(shortlist);
    all.insert(all.end(), shortlist.begin(), shortlist.end());
  }
  sortAndMerge(all);
  return all;
}

class Search {
 public:
  Search(const std::vector<Member>& ensemble, Ptr<ExpressionGraph> graph, const Sentences& sources,
         const Vocabulary& target, const SearchOptions& options, std::vector<Guidance> guidance)
      : ensemble_(ensemble),
        graph_(std::move(graph)),
        options_(options),
        guidance_(std::move(guidance)),
        shortlisted_(completeShortlists(guidance_, target.rows())),
        beams_(sources, guidance_, target.endOfSentence(), options),
        rules_(target, options, guidance_) {
    for (const Beams::Live& start : beams_.live()) worded_.add(sources[start.sentence]);
    for (const Guidance& own : guidance_) {
      std::vector<IndexType>& columns = columns_.emplace_back();
      for (const Word word : own.shortlist)
        columns.push_back(std::ranges::lower_bound(shortlisted_, word) - shortlisted_.begin());
    }
  }

  std::vector<std::vector<Hypothesis>> run() && {
    if (beams_.live().empty()) return std::move(beams_).ranked();
    graph_->clear();
    bans_ = graph_->constant({1, static_cast<int>(rules_.bans().size())},
                             inits::fromVector(rules_.bans()));
    while (!beams_.live().empty()) beams_.advance(step());
    graph_->clear();
    return std::move(beams_).ranked();
  }

 private:
  Expr logitsOf(size_t model) {
    if (ensemble_.size() > 1 || !ensemble_[0].nameSpace.empty())
      graph_->switchParams(ensemble_[model].nameSpace);
    if (beams_.length() > 0) return decoders_[model]->next(beams_.parents(), beams_.words());
    decoders_.push_back(ensemble_[model].model->startDecoding(
        graph_, worded_, {shortlisted_, options_.alignment && model == 0}));
    return decoders_.back()->first();
  }

  // Each row gets its own sentence's shortlist first, so that its softmax is the same in any batch.
  Expr ownColumns(const Expr& logits) const {
    if (shortlisted_.empty()) return logits;
    size_t width = 0;
    for (const Beams::Live& row : beams_.live())
      width = std::max(width, columns_[row.sentence].size());
    std::vector<IndexType> columns;
    std::vector<float> filler;
    for (const Beams::Live& row : beams_.live()) {
      columns.insert(columns.end(), columns_[row.sentence].begin(), columns_[row.sentence].end());
      filler.resize(columns.size());
      columns.resize(columns.size() + width - columns_[row.sentence].size());
      filler.resize(columns.size(), -INFINITY);
    }
    const Expr own =
        gather(logits, -1,
               reshape(graph_->indices(columns), {logits->shape()[0], static_cast<int>(width)}));
    return own + constant_like(own, std::move(filler));
  }

  Expr ruled(const Expr& scores) {
    if (rules_.onlyBans(beams_.length())) return scores + bans_;
    return lambda({scores}, scores->shape(), Type::float32,
                  [this](const Expr& out, const std::vector<Expr>& in) {
                    out->val()->copyFrom(in[0]->val());
                    const size_t width = out->shape()[-1];
                    for (size_t row = 0; row < beams_.live().size(); ++row)
                      rules_.apply(beams_, beams_.live()[row],
                                   {out->val()->data() + row * width, width});
                  });
  }

  /// The best scores, their columns, and unless those scores are its own, each model's there.
  std::vector<Expr> buildStep() {
    std::vector<Expr> own;
    std::vector<Expr> weighted;
    for (size_t model = 0; model < ensemble_.size(); ++model) {
      const Expr logits = ownColumns(logitsOf(model));
      own.push_back(options_.skipSoftmax ? logits : logsoftmax(logits));
      weighted.push_back(own.back() * ensemble_[model].weight);
    }
    const Expr scores = ruled(plus(weighted));
    const auto [best, columns] = topk(
        scores, static_cast<int>(std::min<size_t>(options_.beamSize, scores->shape()[-1])), -1);
    std::vector<Expr> results{best, columns};
    const bool arePlain = own.size() == 1 && ensemble_[0].weight == 1 &&
                          options_.repetitionPenalty == 1 &&
                          options_.sampling.method == Sampling::Method::none;
    for (size_t model = 0; !arePlain && model < own.size(); ++model)
      results.push_back(gather(own[model], -1, columns));
    return results;
  }

  StepResult step() {
    const std::vector<Expr> results = buildStep();
    const Expr alignment = options_.alignment ? decoders_[0]->alignment() : nullptr;
    graph_->forward();
    StepResult step;
    results[0]->val()->get(step.scores);
    results[1]->val()->get(step.words);
    for (size_t i = 2; i < results.size(); ++i)
      results[i]->val()->get(step.modelScores.emplace_back());
    if (alignment) alignment->val()->get(step.alignment);
    const size_t perRow = results[0]->shape()[-1];
    for (size_t i = 0; !shortlisted_.empty() && i < step.words.size(); ++i) {
      const std::vector<Word>& shortlist = guidance_[beams_.live()[i / perRow].sentence].shortlist;
      if (step.words[i] < shortlist.size()) step.words[i] = shortlist[step.words[i]];
    }
    return step;
  }

  const std::vector<Member>& ensemble_;
  Ptr<ExpressionGraph> graph_;
  const SearchOptions& options_;
  std::vector<Guidance> guidance_;
  /// The words of all shortlists, and where each sentence's lie among them.
  std::vector<Word> shortlisted_;
  std::vector<std::vector<IndexType>> columns_;
  Beams beams_;
  WordRules rules_;
  Sentences worded_;
  std::vector<UPtr<Decoder>> decoders_;
  Expr bans_;
};

}  // namespace

std::vector<std::vector<Hypothesis>> beamSearch(const std::vector<Member>& ensemble,
                                                const Ptr<ExpressionGraph>& graph,
                                                const Sentences& sources, const Vocabulary& target,
                                                const SearchOptions& options,
                                                std::vector<Guidance> guidance) {
  if (options.beamSize == 0) throwError("beamSearch: the beam size is 0");
  if (!std::isfinite(options.maxLengthFactor)) throwError("beamSearch: the length has no limit");
  if (!(options.repetitionPenalty > 0 && options.sampling.temperature > 0))
    throwError("beamSearch: the repetition penalty and the temperature must be positive");
  if (!graph || ensemble.empty() ||
      !std::ranges::all_of(ensemble, [](const Member& m) { return m.model != nullptr; }))
    throwError("beamSearch: needs a graph and a model");
  if (guidance.empty()) guidance.resize(sources.size());
  if (guidance.size() != sources.size())
    throwError("beamSearch: {} sources have guidance for {}", sources.size(), guidance.size());
  return Search(ensemble, graph, sources, target, options, std::move(guidance)).run();
}

std::vector<std::vector<Hypothesis>> beamSearch(const Model& model,
                                                const Ptr<ExpressionGraph>& graph,
                                                const Sentences& sources, const Vocabulary& target,
                                                const SearchOptions& options) {
  const Ptr<const Model> borrowed(Ptr<const Model>(), &model);
  return beamSearch({Member{borrowed}}, graph, sources, target, options);
}

std::vector<Alignment> align(const Model& model, const Ptr<ExpressionGraph>& graph,
                             const SentencePairs& batch) {
  graph->clear();
  const UPtr<Decoder> decoder = model.startDecoding(graph, batch.source, {.alignment = true});
  std::vector<Alignment> alignments(batch.size());
  std::vector<size_t> going(batch.size());
  std::iota(going.begin(), going.end(), 0);
  decoder->first();
  for (size_t length = 1; !going.empty(); ++length) {
    const Expr weights = decoder->alignment();
    graph->forward();
    std::vector<IndexType> parents;
    std::vector<Word> words;
    for (IndexType row = 0; row < going.size(); ++row) {
      const size_t sentence = going[row];
      const float* first = weights->val()->data() + row * weights->shape()[-1];
      alignments[sentence].emplace_back(first, first + batch.source[sentence].size());
      if (length == batch.target[sentence].size()) continue;
      going[parents.size()] = sentence;
      parents.push_back(row);
      words.push_back(batch.target[sentence][length - 1]);
    }
    going.resize(parents.size());
    if (!going.empty()) decoder->next(parents, words);
  }
  graph->clear();
  return alignments;
}

}  // namespace weft::nmt
