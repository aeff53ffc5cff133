#include "data/held_out.h"

#include <algorithm>
#include <cmath>

#include "data/seeds.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

uint64_t hashOfSource(const std::string& source) {
  uint64_t hash = 0;
  for (const char byte : lowerCase(composed(trimmed(source))))
    hash = seedOf(hash, static_cast<unsigned char>(byte));
  return hash;
}

}  // namespace

void HeldOut::consider(const std::string& source, const std::string& target) {
  if (isBlank(source) || isBlank(target)) return;
  ++pairs_;
  Candidate& candidate = candidates_[hashOfSource(source)];
  if (candidate.lines++ == 0) candidate.row = {source, target};
  if (candidates_.size() > kMostHeldOut) candidates_.erase(std::prev(candidates_.end()));
}

void HeldOut::choose(double share) {
  auto budget = static_cast<uint64_t>(std::llround(share * static_cast<double>(pairs_)));
  for (auto next = candidates_.begin(); next != candidates_.end();) {
    const uint64_t lines = next->second.lines;
    next = lines > budget ? candidates_.erase(next) : (budget -= lines, std::next(next));
  }
  if (candidates_.size() < kFewestHeldOut) candidates_.clear();
}

bool HeldOut::has(const std::string& source) const {
  return !candidates_.empty() && candidates_.contains(hashOfSource(source));
}

std::vector<ParallelReader::Row> HeldOut::rows() const {
  std::vector<ParallelReader::Row> rows;
  rows.reserve(candidates_.size());
  for (const auto& [hash, candidate] : candidates_) rows.push_back(candidate.row);
  return rows;
}

uint64_t HeldOut::lines() const {
  uint64_t lines = 0;
  for (const auto& [hash, candidate] : candidates_) lines += candidate.lines;
  return lines;
}

}  // namespace weft::nmt
