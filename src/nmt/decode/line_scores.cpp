#include "decode/line_scores.h"

#include <algorithm>
#include <numeric>

#include "data/batching.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

std::vector<float> wordScoresOf(const System& system, const SentencePairs& batch) {
  std::vector<float> scores(batch.target.words().size());
  for (const Member& member : system.ensemble) {
    system.graph->switchParams(member.nameSpace);
    system.graph->clear();
    const Expr costs = member.model->costs(system.graph, batch);
    system.graph->forward();
    std::vector<float> values;
    costs->val()->get(values);
    for (size_t i = 0; i < scores.size(); ++i) scores[i] -= member.weight * values[i];
  }
  return scores;
}

}  // namespace

std::vector<Score> scoreLines(LineJob& job, const std::vector<std::string>& sources,
                              const std::vector<std::string>& targets, bool aligns,
                              const Poll& poll) {
  if (sources.size() != targets.size())
    throwError("cannot score {} targets against {} sources", targets.size(), sources.size());
  const System& system = job.system();
  std::vector<Score> results(sources.size());
  SentencePairs pairs;
  for (size_t line = 0; line < sources.size(); ++line) {
    if (!isUtf8(sources[line]) || !isUtf8(targets[line]))
      throwError("pair {} of the text to score is not UTF-8", line + 1);
    pairs.source.add(results[line].source = job.encodeSource(sources[line], line));
    pairs.target.add(results[line].words = job.encodeTarget(targets[line], line));
    if (poll) poll();
  }
  for (const std::vector<size_t>& lines : planBatches(pairs, batchOptions(system.options))) {
    if (poll) poll();
    const SentencePairs batch = pairs.select(lines);
    system.graph->switchParams(system.ensemble[0].nameSpace);
    std::vector<Alignment> alignments(batch.size());
    if (aligns) alignments = align(*system.model, system.graph, batch);
    const std::vector<float> scores = wordScoresOf(system, batch);
    const float* next = scores.data();
    for (size_t i = 0; i < lines.size(); next += batch.target[i++].size()) {
      Score& result = results[lines[i]];
      result.alignment = std::move(alignments[i]);
      result.wordScores.assign(next, next + batch.target[i].size());
      result.logProbability = std::accumulate(next, next + batch.target[i].size(), 0.);
    }
    job.progress(static_cast<double>(lines.size()), batch.target.words().size());
  }
  return results;
}

}  // namespace weft::nmt
