#include "system/scheduling.h"

#include <algorithm>

namespace weft::nmt {

Scheduler::Setup schedulingOf(const System& system, size_t sentences, size_t sourceWords) {
  const size_t gpus = system.devices.gpus.size();
  // More hypotheses make products no faster, and each shortlist has a matrix of its own.
  SearchCapacity capacity{.sourceWords = gpus > 0 ? 8192U : 512U,
                          .hypotheses = gpus > 0 ? 1024U : 128U};
  capacity.sentences = system.shortlist ? 16 : capacity.hypotheses / 2;
  // A language model reads its prompts in parts, so only their caches limit them.
  constexpr size_t kCacheBytes = size_t{512} << 20;
  if (system.cacheBytesOfWord > 0)
    capacity.sourceWords = std::max<size_t>(kCacheBytes / system.cacheBytesOfWord, 1024);
  if (sentences > 0) capacity = {sentences, capacity.sourceWords};
  if (sourceWords > 0) capacity.sourceWords = std::min(sourceWords, capacity.sourceWords);
  return {system.ensemble, system.target, std::bind_front(&System::newGraph, &system),
          gpus > 0 ? gpus : system.graph->getBackend()->getThreads(), capacity};
}

}  // namespace weft::nmt
