#include "weft/nmt/scorer.h"

#include <fmt/format.h>

#include "data/columns.h"
#include "text/tokens.h"
#include "translate/fields.h"
#include "translate/line_scores.h"
#include "translate/n_best.h"

namespace weft::nmt {
namespace {

/// Gives each line of an n-best list its source.
class NBestSources {
 public:
  NBestSources(const std::string& sources, std::string list)
      : reader_(sources), list_(std::move(list)) {}

  /// The source and the hypothesis of an entry, which is on that line.
  std::pair<std::string, std::string> pairOf(const std::string& entry, size_t line) {
    const std::optional<NBestEntry> parsed = NBestEntry::parse(entry);
    if (!parsed) throwError("{}:{}: expected 'LINE ||| TEXT ||| FEATURES ||| SCORE'", list_, line);
    const size_t number = parsed->source;
    if (number + 1 < reader_.linesRead())
      throwError("{}:{}: the list must be in the order of its sources", list_, line);
    while (reader_.linesRead() <= number) {
      if (!reader_.next(source_))
        throwError("{}:{}: {} has no line {}, counting from 0", list_, line, reader_.name(),
                   number);
    }
    return {composed(source_), std::string(parsed->text)};
  }

 private:
  LineReader reader_;
  std::string list_;
  std::string source_;
};

std::string withFeature(std::string entry, const std::string& feature) {
  return entry.insert(NBestEntry::parse(entry).value_or(NBestEntry()).endOfFeatures, feature);
}

}  // namespace

struct Scorer::State {
  explicit State(const Options& given)
      : job(System::open(given, Command::score)), options(job.system().options) {}

  std::vector<Score> score(const std::vector<std::string>& sources,
                           const std::vector<std::string>& targets) {
    return scoreLines(job, *job.system().framing, sources, targets,
                      options.fields.wantsAlignment());
  }

  std::vector<Score> scoreEntries(NBestSources& list, const std::vector<std::string>& entries) {
    std::vector<std::string> sources(entries.size());
    std::vector<std::string> targets(entries.size());
    for (size_t i = 0; i < entries.size(); ++i)
      std::tie(sources[i], targets[i]) = list.pairOf(entries[i], job.linesBefore() + i + 1);
    return score(sources, targets);
  }

  LineJob job;
  ScoringOptions options;
};

Scorer::Scorer(const Options& options) : state_(std::make_unique<State>(options)) {}
Scorer::Scorer(Scorer&&) noexcept = default;
Scorer& Scorer::operator=(Scorer&&) noexcept = default;
Scorer::~Scorer() = default;

std::vector<Score> Scorer::score(const std::vector<std::string>& sources,
                                 const std::vector<std::string>& targets) {
  return state_->score(sources, targets);
}

void Scorer::run() {
  const ScoringOptions& options = state_->options;
  Columns columns(options.corpus, state_->job.system().files.texts);
  std::optional<NBestSources> list;
  if (options.isNBest) {
    if (columns.fields > 1) throwError("option 'n-best' needs two files, not TSV");
    list.emplace(columns.files.front(), columns.files.back());
    columns.files = {columns.files.back()};
  }

  CostTotal total;
  state_->job.stream(columns.open(), [&](const LineJob::Block& block) {
    const std::vector<Score> scores =
        list ? state_->scoreEntries(*list, block[0]) : state_->score(block.front(), block.back());
    std::string output;
    for (size_t i = 0; i < scores.size(); ++i) {
      const auto& [wordScores, logProbability, alignment, source, words] = scores[i];
      total = {total.cost - logProbability, total.labels + wordScores.size(), total.sentences + 1};
      const std::string score = fmt::format(
          "{:f}", logProbability / static_cast<double>(options.normalizes ? wordScores.size() : 1));
      output +=
          list ? withFeature(block[0][i], fmt::format(" {}= {}", options.feature, score)) : score;
      output += formatFields(options.fields, alignment, wordScores) + '\n';
    }
    if (options.summary.empty()) return output;
    return block[0].empty() ? fmt::format("{:g}\n", total.as(options.summary)) : std::string();
  });
}

}  // namespace weft::nmt
