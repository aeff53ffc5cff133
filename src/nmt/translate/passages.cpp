#include "translate/passages.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "data/seeds.h"
#include "text/tokens.h"
#include "translate/assembly.h"

namespace weft::nmt {

/// Sentences are searched a window at a time, so that memory does not grow with their number.
class PassageRun {
 public:
  PassageRun(const Request& request, const Wanted& wanted, Poll poll)
      : request_(request), wanted_(wanted), poll_(std::move(poll)) {}

  void add(Passage& passage, uint64_t seed) {
    Segment& segment = passage.segment;
    if (!passage.isRaw) request_.protection.mark(segment);
    assemblies_.emplace_back(passage, wanted_);
    const Slice whole{&segment, {0, segment.text.size()}, 0, segment.marks.size()};
    if (passage.isRaw) return addSentence({&passage, whole, seed, {}, passage.prefix});
    SentenceCutter cutter(segment, request_.cutting);
    std::optional<Slice> slice = cutter.next();
    if (!passage.prefix.empty()) {
      // As many sentences as the prefix has are translated together.
      Slice start = whole;
      for (size_t i = countSentences(passage.prefix); i > 0 && slice; --i) {
        start = {&segment, {0, slice->span.end}, 0, slice->endMark};
        slice = cutter.next();
      }
      addSentence({&passage, slice ? start : whole, seed++, {}, passage.prefix});
    }
    for (; slice; slice = cutter.next()) addSentence({&passage, *slice, seed++});
  }

  /// For the sentences that have not been searched. The longest come first, so that all threads end
  /// together. They are tokenized as they are taken.
  Scheduler::Request searchesOfWindow() {
    std::vector<size_t> order(window_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater<>(),
                             [&](size_t i) { return window_[i].slice.span.size(); });
    const auto start = [this, order = std::move(order)](size_t item,
                                                        const Scheduler::Worker& worker) {
      searchSentence(request_, wanted_, window_[order[item]], worker);
    };
    return {window_.size(), request_.search->beamSize, start};
  }

  /// Once those searches have run.
  std::vector<std::vector<Result>> finish() {
    collectWindow();
    std::vector<std::vector<Result>> results;
    results.reserve(assemblies_.size());
    for (Assembly& assembly : assemblies_) results.push_back(assembly.finish());
    return results;
  }

 private:
  size_t countSentences(std::string text) const {
    Segment segment{std::move(text)};
    request_.protection.mark(segment);
    size_t count = 0;
    for (SentenceCutter cutter(segment, request_.cutting); cutter.next();) ++count;
    return std::max<size_t>(count, 1);
  }

  void addSentence(SentenceJob sentence) {
    constexpr size_t kWindow = 8192;
    if (window_.size() == kWindow) {
      request_.job->scheduler().run(searchesOfWindow(), poll_);
      collectWindow();
    }
    window_.push_back(std::move(sentence));
    owners_.push_back(assemblies_.size() - 1);
  }

  void collectWindow() {
    for (size_t i = 0; i < window_.size(); ++i) assemblies_[owners_[i]].add(std::move(window_[i]));
    window_.clear();
    owners_.clear();
  }

  const Request& request_;
  const Wanted& wanted_;
  Poll poll_;
  std::vector<Assembly> assemblies_;
  std::vector<SentenceJob> window_;
  std::vector<size_t> owners_;
};

namespace {

/// One for each of so many passages.
std::vector<uint64_t> seedsFor(const Request& request, size_t passages) {
  const TranslationOptions& options = request.options;
  // Without one given it is drawn for each call, or forked processes would sample alike.
  const bool draws = options.seed == 0 && options.search->sampling.method != Sampling::Method::none;
  const uint64_t seed = draws ? std::random_device()() : options.seed;
  const uint64_t before = request.passagesSearched.fetch_add(passages);
  std::vector<uint64_t> seeds(passages);
  for (size_t i = 0; i < passages; ++i) seeds[i] = seedOf(seed, before + i);
  return seeds;
}

void completeResults(const Request& request, const Passage& passage, std::vector<Result>& results) {
  const auto shift = [by = passage.markers.size()](Span& span) {
    span = {span.start + by, span.end + by};
  };
  for (Result& result : results) {
    result.translation.modelScores.resize(request.system.ensemble.size());
    for (AlignedSpan& word : result.restored.spans) shift(word.source);
    for (Doubt& doubt : result.translation.doubts) shift(doubt.sentence.source);
  }
  request.job->warnOfLine(passage.segment.line - 1, results[0].translation.warnings,
                          request.options.logsTranslations);
}

}  // namespace

Passage passageOfLine(const Request& request, std::string_view line, std::string prefix,
                      size_t number) {
  if (!isUtf8(line) || !isUtf8(prefix)) throwError("the text to translate is not UTF-8");
  const Framing& framing = *request.framing;
  const Vocabulary& source = request.system.source;
  if (isBlank(prefix)) prefix.clear();
  // Pieces are not text, and a summary or a language model's continuation is no translation.
  const bool isRaw = request.options.format == "raw" || line.empty() || source.isCut(line) ||
                     source.lacksSegmenter() || request.system.files.piecesOut ||
                     request.system.files.texts == 1 || !framing.translates(line);
  if (isRaw && request.glossary && !line.empty())
    request.job->warnOnce("the glossary does not apply to raw lines, or to pieces");
  const size_t markers = isRaw ? 0 : framing.lengthOfMarkers(line);
  // A wrong or missing language is found before any work, and at its first line.
  constexpr size_t kEnoughToTell = 4096;
  request.job->framed(framing, line.substr(0, kEnoughToTell), number - 1);
  return {{std::string(line.substr(markers)), {}, number},
          std::string(line.substr(0, markers)),
          std::move(prefix),
          isRaw,
          true};
}

std::vector<std::vector<Result>> translatePassages(const Request& request,
                                                   std::vector<Passage> passages,
                                                   const Wanted& wanted, const Poll& poll) {
  const std::vector<uint64_t> seeds = seedsFor(request, passages.size());
  PassageRun run(request, wanted, poll);
  for (size_t i = 0; i < passages.size(); ++i) run.add(passages[i], seeds[i]);
  request.job->scheduler().run(run.searchesOfWindow(), poll);
  std::vector<std::vector<Result>> results = run.finish();
  for (size_t i = 0; i < passages.size(); ++i) completeResults(request, passages[i], results[i]);
  return results;
}

struct PendingPassage::State {
  const Request& request;
  Passage passage;
  Wanted wanted;
  PassageRun run{request, wanted, {}};
  /// Last, so that the searches have ended before the rest goes.
  UPtr<Submission> searches;
};

PendingPassage::PendingPassage(const Request& request, Passage passage, const Wanted& wanted)
    : state_(new State{request, std::move(passage), wanted}) {
  state_->run.add(state_->passage, seedsFor(request, 1)[0]);
  state_->searches =
      std::make_unique<Submission>(request.job->scheduler(), state_->run.searchesOfWindow());
}

PendingPassage::~PendingPassage() = default;

Submission& PendingPassage::searches() const { return *state_->searches; }

std::vector<Result> PendingPassage::results() {
  std::vector<Result> results = std::move(state_->run.finish()[0]);
  completeResults(state_->request, state_->passage, results);
  return results;
}

}  // namespace weft::nmt
