#include "distil/translations.h"

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <numeric>

#include "distil/stage.h"
#include "text/byte_sink.h"
#include "text/files.h"
#include "text/line_reader.h"
#include "text/tokens.h"
#include "train/leader.h"

namespace weft::nmt {
namespace {

using Round = std::vector<std::string>;

constexpr std::string_view kNoDoubt = "-";

std::string rowOf(const std::string& source, const Translation& translation) {
  // What follows a colon is the sentence's own, and would keep equal doubts from being counted.
  const std::string_view doubt = translation.warnings.empty() ? kNoDoubt : translation.warnings[0];
  return fmt::format("{}\t{}\t{}\n", source, asField(translation.text),
                     doubt.substr(0, doubt.find(':')));
}

/// The bytes of all workers, one after another. Each fills its own part of a sum.
std::string gathered(Team& team, std::string own) {
  if (team.size() == 1) return own;
  std::vector<double> sizes(team.size());
  sizes[team.rank()] = static_cast<double>(own.size());
  team.sum(sizes);
  const auto bytesBefore = [&](size_t rank) {
    return static_cast<ptrdiff_t>(
        std::reduce(sizes.begin(), sizes.begin() + static_cast<ptrdiff_t>(rank)));
  };
  std::vector<double> all(bytesBefore(team.size()));
  std::ranges::copy(own, all.begin() + bytesBefore(team.rank()));
  team.sum(all);
  return {all.begin(), all.end()};
}

/// Rank 0's part: it hands out the missing sentences in rounds, and keeps what comes back.
class Dispatcher {
 public:
  Dispatcher(const std::string& sentences, SentenceSet missing, const std::string& translations,
             size_t workers, Log& log)
      : missing_(std::move(missing)),
        all_(missing_.size()),
        workers_(workers),
        reader_(sentences),
        stage_(log, "Translating") {
    const uint64_t whole = forEachTaughtPair(
        translations, [&](const TaughtPair& pair) { missing_.remove(pair.source); });
    if (fileExists(translations)) std::filesystem::resize_file(translations, whole);
    sink_ = std::make_unique<ByteSink>(translations, translations);
    done_ = all_ - missing_.size();
    if (done_ > 0)
      log.info(fmt::format("The teacher has translated {} of the {} sentences before",
                           fmt::group_digits(done_), fmt::group_digits(all_)));
    if (done_ < all_)
      log.info(fmt::format("Translating {} sentences{}", fmt::group_digits(all_ - done_),
                           workers > 1 ? fmt::format(" on {} workers", workers) : ""));
  }

  /// Empty at the end.
  Round nextRound() {
    started_ = std::chrono::steady_clock::now();
    Round round;
    for (std::string line; round.size() < share_ * workers_ && reader_.next(line);) {
      if (missing_.contains(line)) round.push_back(line);
    }
    inRound_ = round.size();
    shown_ = 0;
    return round;
  }

  /// Rank 0 has translated one more, and the others presumably as many.
  void noteSentence(size_t words) {
    shown_ = std::min(shown_ + workers_, inRound_);
    stage_.advance(fractionOf(done_ + shown_, all_), words * workers_);
  }

  void keep(const std::string& rows) {
    // A kill loses one round, and the workers wait for each other at the end of each.
    constexpr std::chrono::seconds kRoundTime(10);
    sink_->write(rows);
    done_ += inRound_;
    const auto time = std::chrono::steady_clock::now() - started_;
    if (time < kRoundTime / 2) share_ = std::min(2 * share_, kLargestShare);
    if (time > kRoundTime * 2) share_ = std::max(share_ / 2, kSmallestShare);
  }

 private:
  static constexpr size_t kSmallestShare = 64, kLargestShare = 8192;

  SentenceSet missing_;
  size_t all_, workers_;
  LineReader reader_;
  Stage stage_;
  UPtr<ByteSink> sink_;
  size_t share_ = kSmallestShare, done_ = 0, inRound_ = 0, shown_ = 0;
  std::chrono::steady_clock::time_point started_;
};

std::string translateShare(const Team& team, const Translator& teacher, const Round& round,
                           Dispatcher* dispatcher) try {
  TranslationStream stream = teacher.stream();
  const size_t first = round.size() * team.rank() / team.size();
  const size_t end = round.size() * (team.rank() + 1) / team.size();
  for (size_t i = first; i < end; ++i) stream.add(round[i]);
  std::string rows;
  for (size_t i = first; i < end; ++i) {
    const Translation translation = stream.next();
    rows += rowOf(round[i], translation);
    if (dispatcher) dispatcher->noteSentence(translation.words.size());
  }
  return rows;
} catch (const Error& error) {
  // The number of a line within a round would mislead.
  std::string_view cause = error.what();
  if (cause.starts_with("line ")) cause.remove_prefix(cause.find(": ") + 2);
  throwError("the teacher cannot translate: {}", cause);
}

}  // namespace

uint64_t forEachTaughtPair(const std::string& file,
                           const std::function<void(const TaughtPair&)>& use) {
  if (!fileExists(file)) return 0;
  requireReadable(file);
  // Not a LineReader, which would refuse half a character at the end.
  std::ifstream stream(file, std::ios::binary);
  uint64_t bytes = 0;
  for (std::string line; std::getline(stream, line) && !stream.eof(); bytes += line.size() + 1) {
    // A power cut may leave zeros in place of what was last written.
    if (std::ranges::count(line, '\t') != 2 || line.find('\0') != std::string::npos) continue;
    const std::string_view row = line;
    const size_t first = row.find('\t'), second = row.rfind('\t');
    const std::string_view doubt = trimmed(row.substr(second + 1));
    use({row.substr(0, first), row.substr(first + 1, second - first - 1),
         doubt == kNoDoubt ? "" : doubt});
  }
  if (stream.bad()) throwSystemError("cannot read", file);
  return bytes;
}

void translateMissing(Team& team, const Translator& teacher, const std::string& sentences,
                      SentenceSet missing, const std::string& translations, Log& log) {
  UPtr<Dispatcher> dispatcher;
  byLeader(team, [&] {
    dispatcher =
        std::make_unique<Dispatcher>(sentences, std::move(missing), translations, team.size(), log);
  });
  while (true) {
    const Round round = byLeader(team, [&] { return dispatcher->nextRound(); });
    if (round.empty()) return;
    const std::string rows = gathered(team, translateShare(team, teacher, round, dispatcher.get()));
    byLeader(team, [&] { dispatcher->keep(rows); });
  }
}

}  // namespace weft::nmt
