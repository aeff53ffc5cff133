#pragma once

#include <functional>
#include <future>

#include "data/batching.h"
#include "data/example_encoder.h"

namespace weft::nmt {

/// How far an epoch has come. Lines are read, sorted and cut into batches a pool at a time.
struct CorpusPosition {
  bool isAtStart() const { return beforePool.lines == 0 && pairsOfPool == 0; }

  LineCounts beforePool;
  /// Those trained on since. Marian's checkpoints count from the epoch's start.
  uint64_t pairsOfPool = 0;
  /// What the pool in hand was ordered by, which a resumed run keeps so as to meet each pair once.
  /// Without `sentences`, nothing is known.
  BatchOptions pooledBy{.sentences = 0};
  /// Of the text; 0 if that is unknown.
  uint64_t fingerprint = 0;
};

/// One epoch's batches from a position on. A thread reads a pool ahead; `whileWaiting` for it may
/// throw.
class Epoch {
 public:
  Epoch(const System& system, DataOptions options, HeldOut heldOut, uint64_t seed,
        const std::function<void()>& whileWaiting);
  Epoch(const Epoch&) = delete;
  Epoch& operator=(const Epoch&) = delete;
  ~Epoch() { abandoned_ = true; }

  /// Of a pipe's first lines.
  uint64_t fingerprintOfStart();
  /// Comes before the rest. It keeps `position` up to date.
  void startAt(CorpusPosition& position);
  /// Empty at the end.
  Examples next();
  /// Up to the end of the pool in hand.
  LineCounts counts() const { return position_->beforePool + pool_.counts; }
  /// The lines whose pairs have been trained on, roughly.
  double linesDone() const;

 private:
  EncodedRows readPool(uint64_t firstLine, size_t lines);
  void readAhead(uint64_t firstLine, const BatchOptions& pooledBy);
  template <class T>
  T await(std::future<T>& future);
  void takePool();

  const System& system_;
  const DataOptions options_;
  const Columns columns_;
  BatchOptions batches_;
  uint64_t seed_;
  std::function<void()> whileWaiting_;
  CorpusPosition* position_ = nullptr;

  EncodedRows pool_;
  /// What is left of it, the last batch first.
  std::vector<std::vector<size_t>> plan_;

  std::atomic<bool> abandoned_ = false;
  RowStream rows_;
  uint64_t rowsRead_ = 0;
  std::future<EncodedRows> coming_;
};

}  // namespace weft::nmt
