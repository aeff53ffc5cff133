#include "weft/nmt/shortlist.h"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <map>

#include "options/values.h"
#include "text/file_kinds.h"
#include "text/files.h"
#include "text/line_reader.h"
#include "text/output.h"
#include "text/tokens.h"
#include "weft/io.h"

namespace weft::nmt {
namespace {

struct ShortlistHeader {
  uint64_t magic, checksum, first, best, starts, entries;
};

uint64_t checksumOf(std::string_view contents) {
  uint64_t sum = 0;
  for (size_t at = offsetof(ShortlistHeader, first); at + sizeof sum <= contents.size();
       at += sizeof sum) {
    uint64_t word = 0;
    std::memcpy(&word, &contents[at], sizeof word);
    sum ^= word + 0x9e3779b9 + (sum << 6) + (sum >> 2);
  }
  return sum;
}

template <class T>
std::string_view bytesOf(const T* first, size_t count) {
  return {reinterpret_cast<const char*>(first), count * sizeof(T)};
}

}  // namespace

Shortlist::Shortlist(const std::string& file, const Vocabulary& source, const Vocabulary& target,
                     const ShortlistOptions& options)
    : options_(options), targetWords_(target.rows()), end_(target.endOfSentence()) {
  requireKind(file, FileRole::shortlist);
  if (readBytes(file, sizeof(uint64_t)) == bytesOf(&kShortlistMagic, 1)) {
    readBinary(file, readBytes(file));
  } else if (io::isBin(file)) {
    throwError("{} is not a shortlist in Marian's binary format", file);
  } else {
    readText(file, source, target);
  }
  const size_t highest = entries_.empty() ? 0 : std::ranges::max(entries_);
  if (starts_.size() > std::max(source.size(), source.rows()) + 1 || highest >= targetWords_) {
    throwError(
        "the shortlist {} does not fit the vocabularies: it is for {} source and at least {} "
        "target tokens, and they have {} and {}",
        file, starts_.size() - 1, highest + 1, source.rows(), targetWords_);
  }
}

Shortlist::Shortlist(const std::vector<std::vector<Word>>& entries, size_t targetWords,
                     Word endOfSentence, const ShortlistOptions& options)
    : options_(options), targetWords_(targetWords), end_(endOfSentence), starts_{0} {
  for (std::vector<Word> own : entries) {
    std::ranges::sort(own);
    std::ranges::unique_copy(own, std::back_inserter(entries_));
    starts_.push_back(entries_.size());
  }
  if (end_ >= targetWords_ || (!entries_.empty() && std::ranges::max(entries_) >= targetWords_))
    throwError("Shortlist: a word is not among the {} of the target", targetWords_);
}

void Shortlist::readBinary(const std::string& file, const std::string& contents) {
  ShortlistHeader header{};
  contents.copy(reinterpret_cast<char*>(&header), sizeof header);
  if (header.starts == 0 || std::max(header.starts, header.entries) > contents.size() ||
      sizeof header + header.starts * sizeof(uint64_t) + header.entries * sizeof(Word) !=
          contents.size()) {
    throwError("{}: the shortlist is truncated or damaged", file);
  }
  if (options_.verifiesChecksum && checksumOf(contents) != header.checksum)
    throwError("{}: the shortlist's checksum is wrong", file);
  options_.first = header.first;
  options_.best = header.best;
  starts_.resize(header.starts);
  entries_.resize(header.entries);
  const size_t taken = contents.copy(reinterpret_cast<char*>(starts_.data()),
                                     header.starts * sizeof(uint64_t), sizeof header);
  contents.copy(reinterpret_cast<char*>(entries_.data()), header.entries * sizeof(Word),
                sizeof header + taken);
  if (!std::ranges::is_sorted(starts_) || starts_.back() > entries_.size())
    throwError("{}: the shortlist's offsets are damaged", file);
}

void Shortlist::readText(const std::string& file, const Vocabulary& source,
                         const Vocabulary& target) {
  std::vector<std::map<Word, float>> probabilities(source.rows());
  size_t pairs = 0;
  size_t strangers = 0;
  LineReader reader(file);
  for (std::string line; reader.next(line);) {
    std::ranges::replace(line, '\t', ' ');
    const std::vector<std::string_view> fields = splitAt(line, ' ');
    if (fields.empty()) continue;
    const std::optional<double> probability =
        fields.size() == 3 ? parseNumber(fields[2]) : std::nullopt;
    if (!probability)
      throwError("{}:{}: expected 'TARGET SOURCE PROBABILITY'", file, reader.linesRead());
    if (fields[0] == "NULL" || fields[1] == "NULL") continue;
    const Word from = source.find(fields[1]);
    const Word to = target.find(fields[0]);
    probabilities[from][to] = static_cast<float>(*probability);
    ++pairs;
    if (from == source.unknown() || to == target.unknown()) ++strangers;
  }
  if (pairs == 0) throwError("{}: the shortlist is empty", file);
  if (2 * strangers > pairs) {
    throwError(
        "the shortlist {} does not fit the vocabularies: they lack a word of {} of its {} pairs",
        file, strangers, pairs);
  }

  starts_ = {0};
  for (const std::map<Word, float>& targets : probabilities) {
    std::vector<std::pair<float, Word>> ranked;
    for (const auto& [word, probability] : targets) {
      if (probability > options_.threshold) ranked.emplace_back(probability, word);
    }
    std::ranges::sort(ranked, std::greater());
    ranked.resize(std::min(ranked.size(), options_.best));
    std::ranges::sort(ranked, {}, &std::pair<float, Word>::second);
    for (const auto& entry : ranked) entries_.push_back(entry.second);
    starts_.push_back(entries_.size());
  }
}

std::span<const Word> Shortlist::entriesOf(Word word) const {
  if (word + size_t{1} >= starts_.size()) return {};
  return std::span(entries_).subspan(starts_[word], starts_[word + 1] - starts_[word]);
}

std::vector<Word> Shortlist::wordsFor(std::span<const Word> sentence) const {
  std::vector<bool> chosen(targetWords_);
  std::fill_n(chosen.begin(), std::min(options_.first, targetWords_), true);
  chosen[end_] = true;
  for (const Word word : sentence) {
    if (options_.copiesSource && word < targetWords_) chosen[word] = true;
    for (const Word entry : entriesOf(word)) chosen[entry] = true;
  }
  // Marian fills up to a multiple of 8, which changes the softmax.
  std::vector<Word> words;
  size_t missing = -static_cast<size_t>(std::count(chosen.begin(), chosen.end(), true)) % 8;
  for (Word word = 0; word < targetWords_; ++word) {
    if (!chosen[word] && missing == 0) continue;
    if (!chosen[word]) --missing;
    words.push_back(word);
  }
  return words;
}

void Shortlist::save(const std::string& file) const {
  const ShortlistHeader header{kShortlistMagic, 0, options_.first, options_.best, starts_.size(),
                               entries_.size()};
  std::string contents(bytesOf(&header, 1));
  contents += bytesOf(starts_.data(), starts_.size());
  contents += bytesOf(entries_.data(), entries_.size());
  const uint64_t checksum = checksumOf(contents);
  contents.replace(offsetof(ShortlistHeader, checksum), sizeof checksum, bytesOf(&checksum, 1));
  writeOutput(file, contents);
}

}  // namespace weft::nmt
