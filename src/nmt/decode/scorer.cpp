#include "weft/nmt/scorer.h"

#include <fmt/format.h>

#include "decode/line_job.h"

namespace weft::nmt {
namespace {

std::string scoringModel(const Options& options) {
  requireCommand(options, Command::score);
  return options.get<std::string>("model");
}

}  // namespace

struct Scorer::State {
  explicit State(const Options& options) : job(options, scoringModel(options)) {}

  std::vector<Score> score(const LineJob::Block& block) {
    const System& system = job.system();
    std::vector<Score> results(block[0].size());
    job.forEachBatch(block, [&](const SentencePairs& batch, const std::vector<size_t>& lines) {
      system.graph->clear();
      const Expr costs = system.model->costs(system.graph, batch);
      system.graph->forward();
      std::vector<float> values;
      costs->val()->get(values);
      auto cost = values.begin();
      for (size_t i = 0; i < lines.size(); ++i) {
        Score& result = results[lines[i]];
        result.wordScores.resize(batch.target[i].size());
        for (float& wordScore : result.wordScores) {
          wordScore = -*cost++;
          result.logProbability += wordScore;
        }
      }
      return values.size();
    });
    return results;
  }

  LineJob job;
};

Scorer::Scorer(const Options& options) : state_(std::make_unique<State>(options)) {}
Scorer::Scorer(Scorer&&) noexcept = default;
Scorer& Scorer::operator=(Scorer&&) noexcept = default;
Scorer::~Scorer() = default;

std::vector<Score> Scorer::score(const std::vector<std::string>& sources,
                                 const std::vector<std::string>& targets) {
  if (sources.size() != targets.size()) {
    throwError("cannot score {} targets against {} sources", targets.size(), sources.size());
  }
  return state_->score({sources, targets});
}

void Scorer::run() {
  const Options& options = state_->job.system().options;
  const bool normalize = options.get<bool>("normalize");
  const bool wordScores = options.get<bool>("word-scores");
  const auto summary = options.get<std::string>("summary");
  CostTotal total;
  state_->job.stream(filePair(options, "train-sets"), [&](const LineJob::Block& block) {
    std::string output;
    for (const Score& score : state_->score(block)) {
      const size_t length = score.wordScores.size();
      total = {total.cost - score.logProbability, total.labels + length, total.sentences + 1};
      output +=
          fmt::format("{:f}", score.logProbability / static_cast<double>(normalize ? length : 1));
      output += wordScores ? wordScoresField(score.wordScores) + '\n' : "\n";
    }
    if (summary.empty()) return output;
    return block[0].empty() ? fmt::format("{:g}\n", total.as(summary)) : std::string();
  });
}

}  // namespace weft::nmt
