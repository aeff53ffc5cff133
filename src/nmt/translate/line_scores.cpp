#include "translate/line_scores.h"

#include <algorithm>
#include <numeric>

#include "text/tokens.h"

namespace weft::nmt {
namespace {

std::vector<float> wordScoresOf(const System& system, const Ptr<ExpressionGraph>& graph,
                                const SentencePairs& batch) {
  std::vector<float> scores(batch.target.words().size());
  for (const Member& member : system.ensemble) {
    graph->switchParams(member.nameSpace);
    graph->clear();
    const Expr costs = member.model->costs(graph, batch);
    graph->forward();
    std::vector<float> values;
    costs->val()->get(values);
    for (size_t i = 0; i < scores.size(); ++i) scores[i] -= member.weight * values[i];
  }
  return scores;
}

}  // namespace

std::vector<Score> scoreLines(LineJob& job, const Framing& framing,
                              const std::vector<std::string>& sources,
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
    pairs.source.add(results[line].source = job.encodeSource(framing, sources[line], line));
    pairs.target.add(results[line].words = job.encodeTarget(framing, targets[line], line));
    if (!framing.prompt().empty()) pairs.prompts.add(framing.prompt());
    if (poll) poll();
  }
  const std::vector<std::vector<size_t>> plan = planBatches(pairs, job.batches());
  const auto score = [&](size_t item, const Scheduler::Worker& worker) {
    const std::vector<size_t>& lines = plan[item];
    const Ptr<ExpressionGraph> graph = worker.graph();
    const SentencePairs batch = pairs.select(lines);
    graph->switchParams(system.ensemble[0].nameSpace);
    std::vector<Alignment> alignments(batch.size());
    if (aligns) alignments = align(*system.model, graph, batch);
    const std::vector<float> scores = wordScoresOf(system, graph, batch);
    const float* next = scores.data();
    for (size_t i = 0; i < lines.size(); next += batch.target[i++].size()) {
      Score& result = results[lines[i]];
      result.alignment = std::move(alignments[i]);
      result.wordScores.assign(next, next + batch.target[i].size());
      result.logProbability = std::accumulate(next, next + batch.target[i].size(), 0.);
    }
    job.progress(static_cast<double>(lines.size()), batch.target.words().size());
  };
  job.scheduler().run({plan.size(), 1, score}, poll);
  return results;
}

}  // namespace weft::nmt
