#include "data/epoch.h"

#include <algorithm>

#include "data/seeds.h"

namespace weft::nmt {

Epoch::Epoch(const System& system, DataOptions options, HeldOut heldOut, uint64_t seed,
             const std::function<void()>& whileWaiting)
    : system_(system),
      options_(std::move(options)),
      columns_(options_.corpus, system.files.texts),
      batches_(options_.batches),
      seed_(seed),
      whileWaiting_(whileWaiting),
      rows_(options_, columns_, std::move(heldOut), seedOf(seed, 0), abandoned_) {
  if (batches_.shuffle == BatchOptions::Shuffle::data)
    batches_.shuffle = BatchOptions::Shuffle::batches;  // the rows come shuffled
}

template <class T>
T Epoch::await(std::future<T>& future) {
  using namespace std::chrono_literals;
  try {
    while (future.wait_for(50ms) != std::future_status::ready) whileWaiting_();
  } catch (...) {
    abandoned_ = true;
    throw;
  }
  return future.get();
}

uint64_t Epoch::fingerprintOfStart() {
  std::future<uint64_t> read =
      std::async(std::launch::async, [&] { return rows_.fingerprintOfStart(); });
  return await(read);
}

void Epoch::startAt(CorpusPosition& position) {
  position_ = &position;
  if (position.pooledBy.sentences == 0) position.pooledBy = batches_;
  position.pooledBy.sort = batches_.sort;
  position.pooledBy.shuffle = batches_.shuffle;
  readAhead(position.beforePool.lines, position.pooledBy);
}

void Epoch::readAhead(uint64_t firstLine, const BatchOptions& pooledBy) {
  constexpr size_t kMostLines = size_t{1} << 22;
  coming_ = std::async(std::launch::async, &Epoch::readPool, this, firstLine,
                       std::min(poolSize(pooledBy), kMostLines));
}

EncodedRows Epoch::readPool(uint64_t firstLine, size_t lines) {
  constexpr size_t kRowsAtOnce = 1024;
  const size_t threads = std::min(options_.threads, availableThreads());
  EncodedRows pool;
  std::deque<std::future<EncodedRows>> encoding;
  const auto collect = [&] {
    const EncodedRows part = encoding.front().get();
    encoding.pop_front();
    for (size_t i = 0; i < part.examples.size(); ++i) pool.examples.add(part.examples, i);
    pool.counts = pool.counts + part.counts;
  };
  NumberedRow row;
  while (rowsRead_ < firstLine && rows_.next(row)) ++rowsRead_;
  for (bool isFull = true; isFull;) {
    std::vector<NumberedRow> rows;
    for (; rows.size() < kRowsAtOnce && rowsRead_ < firstLine + lines && rows_.next(row);
         ++rowsRead_)
      rows.push_back({row.line, std::move(row.columns), rowsRead_});
    isFull = rows.size() == kRowsAtOnce;
    if (encoding.size() >= threads) collect();
    encoding.push_back(std::async(std::launch::async, encodeRows, std::cref(system_),
                                  std::cref(options_), std::cref(columns_), std::move(rows),
                                  seedOf(seedOf(seed_, 1), rowsRead_)));
  }
  while (!encoding.empty()) collect();
  return pool;
}

void Epoch::takePool() {
  EncodedRows fresh = await(coming_);
  CorpusPosition& at = *position_;
  if (pool_.counts.lines > 0) {
    at.beforePool = counts();
    at.pairsOfPool -= pool_.examples.size();
    at.pooledBy = batches_;
  }
  pool_ = std::move(fresh);
  if (pool_.counts.lines == 0) return;
  readAhead(counts().lines, batches_);

  const SentencePairs& pairs = pool_.examples.pairs;
  plan_ = planBatches(pairs, at.pooledBy, seedOf(seedOf(seed_, 2), at.beforePool.lines));
  std::ranges::reverse(plan_);
  size_t done = at.pairsOfPool;
  for (; !plan_.empty() && plan_.back().size() <= done; plan_.pop_back())
    done -= plan_.back().size();
  if (plan_.empty() || (done == 0 && at.pooledBy == batches_)) return;

  // The batches have another size now, so the rest is cut anew in the old order.
  std::vector<size_t> rest;
  for (; !plan_.empty(); plan_.pop_back())
    rest.insert(rest.end(), plan_.back().begin(), plan_.back().end());
  cutIntoBatches(pairs, std::span(rest).subspan(done), batches_, plan_);
  std::ranges::reverse(plan_);
}

Examples Epoch::next() {
  while (plan_.empty() && coming_.valid()) takePool();
  if (plan_.empty()) return {};
  Examples batch = pool_.examples.select(plan_.back());
  plan_.pop_back();
  position_->pairsOfPool += batch.size();
  return batch;
}

double Epoch::linesDone() const {
  const auto share = static_cast<double>(position_->pairsOfPool) /
                     static_cast<double>(std::max<size_t>(pool_.examples.size(), 1));
  return static_cast<double>(position_->beforePool.lines) +
         share * static_cast<double>(pool_.counts.lines);
}

}  // namespace weft::nmt
