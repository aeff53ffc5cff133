#include "translate/passages.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "data/seeds.h"
#include "text/tokens.h"
#include "translate/assembly.h"

namespace weft::nmt {
namespace {

/// Sentences are searched a window at a time, so that memory does not grow with their number.
class PassageRun {
 public:
  PassageRun(const Request& request, const Wanted& wanted, const Poll& poll)
      : request_(request), wanted_(wanted), poll_(poll) {}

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

  std::vector<std::vector<Result>> finish() {
    searchWindow();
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
    if (window_.size() == kWindow) searchWindow();
    window_.push_back(std::move(sentence));
    owners_.push_back(assemblies_.size() - 1);
  }

  // The longest come first, so that all threads end together. They are tokenized as they are taken.
  void searchWindow() {
    std::vector<size_t> order(window_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater<>(),
                             [&](size_t i) { return window_[i].slice.span.size(); });
    const auto start = [&](size_t item, const Scheduler::Worker& worker) {
      searchSentence(request_, wanted_, window_[order[item]], worker);
    };
    request_.job->scheduler().run({window_.size(), request_.search->beamSize, start}, poll_);
    for (size_t i = 0; i < window_.size(); ++i) assemblies_[owners_[i]].add(std::move(window_[i]));
    window_.clear();
    owners_.clear();
  }

  const Request& request_;
  const Wanted& wanted_;
  const Poll& poll_;
  std::vector<Assembly> assemblies_;
  std::vector<SentenceJob> window_;
  std::vector<size_t> owners_;
};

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
          isRaw};
}

std::vector<std::vector<Result>> translatePassages(const Request& request,
                                                   std::vector<Passage> passages,
                                                   const Wanted& wanted, const Poll& poll) {
  const TranslationOptions& options = request.options;
  // Without one given it is drawn for each call, or forked processes would sample alike.
  const bool draws = options.seed == 0 && options.search->sampling.method != Sampling::Method::none;
  const uint64_t seed = draws ? std::random_device()() : options.seed;
  const uint64_t before = request.passagesSearched.fetch_add(passages.size());
  PassageRun run(request, wanted, poll);
  for (size_t i = 0; i < passages.size(); ++i) run.add(passages[i], seedOf(seed, before + i));
  std::vector<std::vector<Result>> results = run.finish();
  for (size_t i = 0; i < passages.size(); ++i) {
    for (Result& result : results[i]) {
      result.translation.modelScores.resize(request.system.ensemble.size());
      for (auto& [source, target] : result.restored.spans) {
        source.start += passages[i].markers.size();
        source.end += passages[i].markers.size();
      }
    }
    request.job->warnOfLine(passages[i].segment.line - 1, results[i][0].translation.warnings,
                            options.logsTranslations);
  }
  return results;
}

}  // namespace weft::nmt
