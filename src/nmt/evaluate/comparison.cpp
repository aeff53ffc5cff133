#include "evaluate/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>
#include <random>

#include "evaluate/bleu_tokenizers.h"
#include "text/characters.h"

namespace weft::nmt {
namespace {

constexpr double kSignificance = 0.05;

/// The scores of texts whose lines are drawn with replacement. The draws depend on the number of
/// lines alone, which pairs those of two translations.
std::vector<double> resampledScores(const CorpusMetric& metric,
                                    const std::vector<NgramCounts>& lines, size_t resamples) {
  std::mt19937_64 random;  // NOLINT(bugprone-random-generator-seed): results must repeat
  std::vector<double> scores(resamples);
  for (double& score : scores) {
    NgramCounts total;
    for (size_t i = 0; i < lines.size(); ++i) total += lines[random() % lines.size()];
    score = metric.score(total);
  }
  return scores;
}

double marginOf(std::vector<double> scores) {
  std::ranges::sort(scores);
  const size_t tail = scores.size() / 40;
  return (scores[scores.size() - 1 - tail] - scores[tail]) / 2;
}

/// The statistic of sacreBLEU's `--paired-bs`. That counts only the greater differences, and so
/// finds that two equal texts differ; here equal ones count too.
double pValueOf(double difference, std::vector<double> scores, const std::vector<double>& base) {
  for (size_t i = 0; i < scores.size(); ++i) scores[i] = std::abs(scores[i] - base[i]);
  const auto count = static_cast<double>(scores.size());
  const double mean = std::accumulate(scores.begin(), scores.end(), 0.0) / count;
  const auto isAsGreat = [&](double own) { return own - mean >= std::abs(difference); };
  return (static_cast<double>(std::ranges::count_if(scores, isAsGreat)) + 1) / (count + 1);
}

/// The first column is flush left, and the others flush right. One without entries is left out.
std::string tableOf(const std::vector<TextLines>& rows) {
  TextLines lines(rows.size());
  for (size_t column = 0; column < rows[0].size(); ++column) {
    const auto isEmpty = [&](const TextLines& row) { return row[column].empty(); };
    if (std::all_of(rows.begin() + 1, rows.end(), isEmpty)) continue;
    const auto widthOf = [&](const TextLines& row) {
      return std::ranges::count_if(row[column],
                                   [](char byte) { return !isContinuationByte(byte); });
    };
    const auto width = widthOf(std::ranges::max(rows, {}, widthOf));
    for (size_t i = 0; i < rows.size(); ++i) {
      const std::string filler(width - widthOf(rows[i]), ' ');
      lines[i] += column == 0 ? rows[i][0] + filler : "  " + filler + rows[i][column];
    }
  }
  std::string table;
  for (const std::string& line : lines)
    table += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  return table;
}

}  // namespace

Comparison::Comparison(std::vector<Contender> contenders, const std::vector<TextLines>& references,
                       const MetricOptions& options)
    : contenders_(std::move(contenders)),
      references_(references.size()),
      resamples_(contenders_.size() > 1 ? options.resamples : 0),
      results_(contenders_.size()) {
  const std::string tokenizer(options.tokenizer == "auto" ? bleuTokenizerFor(references.at(0))
                                                          : options.tokenizer);
  for (const auto kind : {CorpusMetric::Kind::bleu, CorpusMetric::Kind::chrf}) {
    metrics_.push_back({kind, tokenizer, options.ignoresCase, options.chrfWordOrder});
    addResults(metrics_.back(), references);
  }
}

void Comparison::addResults(const CorpusMetric& metric, const std::vector<TextLines>& references) {
  std::vector<double> baseline;
  for (size_t i = 0; i < contenders_.size(); ++i) {
    const std::vector<NgramCounts> lines = metric.count(contenders_[i].lines, references);
    Result& result = results_[i].emplace_back(Result{sumOf(lines)});
    result.score = metric.score(result.total);
    if (resamples_ == 0) continue;
    const std::vector<double> scores = resampledScores(metric, lines, resamples_);
    result.margin = marginOf(scores);
    if (i == 0) baseline = scores;
    if (i > 0) result.p = pValueOf(result.score - results_[0].back().score, scores, baseline);
  }
}

std::string Comparison::asLines() const {
  std::string text;
  for (size_t m = 0; m < metrics_.size(); ++m) {
    const Result& result = results_[0][m];
    text +=
        fmt::format("{}|{} = {:.2f}{}\n", metrics_[m].name(), metrics_[m].signature(references_),
                    result.score, metrics_[m].details(result.total));
  }
  return text;
}

std::string Comparison::asTable() const {
  std::vector<TextLines> rows{{"system"}};
  for (const CorpusMetric& metric : metrics_)
    rows[0].insert(rows[0].end(), {metric.name(), "95%", "change", "p "});
  rows[0].insert(rows[0].end(), {"words/s", "MB"});
  for (size_t i = 0; i < contenders_.size(); ++i) {
    const Contender& own = contenders_[i];
    TextLines& row = rows.emplace_back(TextLines{own.name});
    for (size_t m = 0; m < metrics_.size(); ++m) {
      const auto& [total, score, margin, p] = results_[i][m];
      row.push_back(fmt::format("{:.2f}", score));
      row.push_back(resamples_ > 0 ? fmt::format("±{:.2f}", margin) : "");
      row.push_back(i > 0 ? fmt::format("{:+.2f}", score - results_[0][m].score) : "");
      row.push_back(p ? fmt::format("{:.3f}{}", *p, *p < kSignificance ? '*' : ' ') : "");
    }
    row.push_back(own.wordsPerSecond ? fmt::format("{:.0f}", *own.wordsPerSecond) : "");
    row.push_back(own.megabytes ? fmt::format("{:.1f}", *own.megabytes) : "");
  }
  std::string text = tableOf(rows) + '\n';
  if (resamples_ > 0) {
    text += fmt::format(
        "A * marks a change from the first row that is significant by a paired bootstrap, p < "
        "{}.\n",
        kSignificance);
  }
  for (const CorpusMetric& metric : metrics_)
    text += fmt::format("{}|{}\n", metric.name(), metric.signature(references_, resamples_));
  return text;
}

std::string Comparison::asJson() const {
  using Object = nlohmann::ordered_json;
  Object all = Object::array();
  for (size_t i = 0; i < contenders_.size(); ++i) {
    const Contender& own = contenders_[i];
    Object& entry = all.emplace_back(Object{{"system", wellFormed(own.name)}});
    for (size_t m = 0; m < metrics_.size(); ++m) {
      const Result& result = results_[i][m];
      Object& metric = entry[metrics_[m].name()];
      metric["score"] = result.score;
      if (resamples_ > 0) metric["margin"] = result.margin;
      if (result.p) metric["p"] = *result.p;
      metric["signature"] = metrics_[m].signature(references_, resamples_);
    }
    if (own.wordsPerSecond) entry["words_per_second"] = *own.wordsPerSecond;
    if (own.megabytes) entry["megabytes"] = *own.megabytes;
  }
  return all.dump(2) + '\n';
}

}  // namespace weft::nmt
