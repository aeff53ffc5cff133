#include "train/batch_size.h"

#include <fmt/format.h>

#include <algorithm>

#include "train/objective.h"

namespace weft::nmt {
namespace {

double workspaceBytes(const System& system, const TrainingOptions& options, size_t sentences,
                      size_t length) {
  Examples batch;
  const bool isGuided = !options.data.corpus.alignment.empty();
  for (size_t i = 0; i < sentences; ++i) {
    batch.pairs.source.add(Sentence(length));
    batch.pairs.target.add(Sentence(length));
    if (isGuided) batch.alignments.push_back({{0, 0}});
  }
  const Ptr<Backend> backend = system.graph->getBackend();
  renewWorkspace(system.graph);
  backend->takeScratchPeak();
  system.graph->backward(Objective(system, options.updates, batch).termsOf(batch));
  return static_cast<double>(system.graph->allocator()->peak() + backend->takeScratchPeak());
}

/// In sentences of that length. A trial of full size could take minutes, and memory grows no faster
/// than the words, so a small one is scaled up.
double wordsThatFit(const System& system, const TrainingOptions& options, size_t length) {
  constexpr size_t kTrialWords = 1024;
  // Real batches have unequal lengths, and take a few percent more than the trials foretell.
  constexpr double kShareToFill = 0.95;
  const size_t megabytes = options.data.workspace;
  for (size_t sentences = (kTrialWords + length - 1) / length;;) {
    const double headroom =
        static_cast<double>(megabytes << 20) / workspaceBytes(system, options, sentences, length);
    if (headroom >= 1) return kShareToFill * headroom * static_cast<double>(sentences * length);
    if (sentences == 1) {
      throwError(
          "a pair of {} tokens needs more than --workspace {}; raise that, or lower --max-length",
          length, megabytes);
    }
    sentences = std::max<size_t>(static_cast<size_t>(headroom * static_cast<double>(sentences)), 1);
  }
}

}  // namespace

BatchOptions teamBatchOptions(const System& system, const TrainingOptions& options, size_t workers,
                              Log& log) {
  BatchOptions batches = options.data.batches;
  batches.sentences *= workers;
  batches.sourceWords *= workers;
  if (options.data.workspace == 0) return batches;

  // A word's memory grows in a line with the length of the sentences.
  const size_t longest = system.limit.tokens;
  const size_t usual = std::min<size_t>(longest / 2 + 1, 16);
  const double ofLongest = wordsThatFit(system, options, longest);
  const double ofUsual = std::max(wordsThatFit(system, options, usual), ofLongest);
  renewWorkspace(system.graph);
  const double slope =
      (1 / ofLongest - 1 / ofUsual) / static_cast<double>(std::max<size_t>(longest - usual, 1));
  const double base = std::max(1 / ofUsual - slope * static_cast<double>(usual), 0.01 / ofUsual);
  batches.sourceWords = SIZE_MAX;
  batches.maxWords =
      static_cast<size_t>(static_cast<double>(workers) * options.updates.delay / base);
  batches.lengthCost = slope / base;
  log.info(
      fmt::format("The workspace fits {:.0f} words in sentences of {}, and {:.0f} in those of {}",
                  ofUsual, usual, ofLongest, longest));
  return batches;
}

void renewWorkspace(const Ptr<ExpressionGraph>& graph) {
  const auto empty = New<ExpressionGraph>();
  empty->setDevice(graph->getDeviceId());
  graph->clear();
  graph->reuseWorkspace(empty);
}

}  // namespace weft::nmt
