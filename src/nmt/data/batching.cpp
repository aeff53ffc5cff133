#include "data/batching.h"

#include <algorithm>
#include <numeric>
#include <random>

namespace weft::nmt {
namespace {

using Plan = std::vector<std::vector<size_t>>;

struct Lengths {
  size_t source = 0;
  size_t target = 0;
};

Lengths lengthsOf(const SentencePairs& pairs, size_t i) {
  return {pairs.source[i].size(), pairs.target.size() > 0 ? pairs.target[i].size() : 0};
}

void sortPool(const SentencePairs& pairs, std::span<size_t> pool, BatchOptions::Sort sort) {
  if (sort == BatchOptions::Sort::none) {
    std::ranges::reverse(pool);
    return;
  }
  std::ranges::stable_sort(pool, std::greater<>(), [&](size_t i) {
    const auto [source, target] = lengthsOf(pairs, i);
    return sort == BatchOptions::Sort::source ? std::pair(source, target)
                                              : std::pair(target, source);
  });
}

}  // namespace

void cutIntoBatches(const SentencePairs& pairs, std::span<const size_t> order,
                    const BatchOptions& options, Plan& plan) {
  bool closed = true;
  Lengths words;
  size_t longest = 0;
  for (const size_t i : order) {
    const Lengths next = lengthsOf(pairs, i);
    longest = std::max({longest, next.source, next.target});
    const auto load =
        static_cast<double>(std::max(words.source + next.source, words.target + next.target)) *
        (1 + options.lengthCost * static_cast<double>(longest));
    if (closed || load > static_cast<double>(options.maxWords)) {
      plan.emplace_back();
      words = {};
      longest = std::max(next.source, next.target);
    }
    plan.back().push_back(i);
    words = {words.source + next.source, words.target + next.target};
    closed = options.sourceWords > 0 ? words.source > options.sourceWords
                                     : plan.back().size() == options.sentences;
  }
}

size_t poolSize(const BatchOptions& options) {
  if (options.sentences == 0) throwError("a batch must have room for a sentence");
  return options.sentences * std::clamp<size_t>(options.pool, 1, SIZE_MAX / options.sentences);
}

Plan planBatches(const SentencePairs& pairs, const BatchOptions& options, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<size_t> order(pairs.size());
  std::iota(order.begin(), order.end(), 0);
  if (options.shuffle == BatchOptions::Shuffle::data) std::ranges::shuffle(order, random);

  Plan plan;
  for (std::span<size_t> rest = order; !rest.empty();) {
    const std::span<size_t> pool = rest.first(std::min(poolSize(options), rest.size()));
    rest = rest.subspan(pool.size());
    const std::ptrdiff_t earlier = std::ssize(plan);
    sortPool(pairs, pool, options.sort);
    cutIntoBatches(pairs, pool, options, plan);
    if (options.shuffle != BatchOptions::Shuffle::none) {
      std::shuffle(plan.begin() + earlier, plan.end(), random);
    }
  }
  return plan;
}

}  // namespace weft::nmt
