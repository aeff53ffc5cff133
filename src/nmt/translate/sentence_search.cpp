#include "translate/sentence_search.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "prose/doubts.h"
#include "prose/terms.h"
#include "prose/words.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

/// The model's first try is free. Each later one mends a fault of the one before, and the ways to
/// mend are few, so the tries are too.
class SentenceSearch : public std::enable_shared_from_this<SentenceSearch> {
 public:
  SentenceSearch(const Request& request, const Wanted& wanted, SentenceJob& job,
                 Scheduler::Worker worker)
      : request_(request),
        system_(request.system),
        wanted_(wanted),
        job_(job),
        passage_(*job.passage),
        worker_(std::move(worker)),
        options_(passage_.isRaw ? request.options.search : request.search) {
    if (!passage_.isRaw) masked_.emplace(job.slice, request.prose);
  }

  void start() {
    if (masked_ && !masked_->needsModel() && passage_.prefix.empty()) {
      job_.results.emplace_back().restored.copy(job_.slice, wanted_.spans);
      return finish();
    }
    LineJob& job = *request_.job;
    const Framing& framing = *request_.framing;
    const size_t line = passage_.segment.line - 1;
    input_ = passage_.markers;
    input_ += masked_ ? masked_->text() : job_.slice.text();
    source_ = job.encodeSource(framing, input_, line, !masked_ || !passage_.prefix.empty());
    prefix_ = masked_ ? masked_->masked(passage_.prefix) : passage_.prefix;
    forced_.clear();
    Sentence start;
    if (!prefix_.empty()) {
      start = job.encodeTarget(framing, prefix_, line);
      start.pop_back();
    }
    search(std::move(start));
  }

 private:
  void search(Sentence start) {
    SearchTask task{.source = source_,
                    .guidance = {.seed = job_.seed, .allowBlankStart = allowsBlankStart_},
                    .finish = std::bind_front(&SentenceSearch::judge, shared_from_this()),
                    .options = options_};
    if (system_.shortlist) task.guidance.shortlist = system_.shortlist->wordsFor(source_);
    if (source_.size() > 1 || !start.empty()) {
      task.guidance.prefix = start.empty() ? request_.framing->forcedStart() : std::move(start);
      task.guidance.prompt = request_.framing->prompt();
    }
    worker_.search(std::move(task));
  }

  std::string textOf(const Hypothesis& hypothesis) const {
    std::string text = system_.target.decode(
        hypothesis.words, system_.source.hasSegmenter() && system_.source.isCut(input_));
    std::ranges::replace(text, '\n', ' ');  // a byte piece must not add a line
    return text;
  }

  bool hasReachedMaxLength(const Hypothesis& hypothesis) const {
    return options_->maxLength > 0 && hypothesis.words.size() >= options_->maxLength;
  }

  bool isCut(const Hypothesis& hypothesis) const {
    return !hypothesis.words.empty() &&
           (hypothesis.words.back() != system_.target.endOfSentence() ||
            (options_->forcesEnd && hasReachedMaxLength(hypothesis)));
  }

  void judge(std::vector<Hypothesis> beam) {
    if (!masked_ && wanted_.translations > 1) return accept(beam, textOf(beam[0]));
    std::span<Hypothesis> rest = beam;
    std::string text;
    while (isBlank(text = textOf(rest[0])) && rest.size() > 1) rest = rest.subspan(1);
    if (isBlank(text) && source_.size() > 1 && std::exchange(allowsBlankStart_, false))
      return start();
    if (!masked_) return accept(rest, std::move(text));
    if (!forced_.empty())
      return goesOnWell(rest[0], text) ? accept(rest, std::move(text)) : finish();

    const bool isLimitOurs = !request_.options.hasOwnLengthFactor && !hasReachedMaxLength(rest[0]);
    if (options_ != request_.searchAgain &&
        ((isCut(rest[0]) && isLimitOurs) || isLooping(source_, rest[0].words))) {
      options_ = request_.searchAgain;
      return start();
    }
    if (changesAmount(masked_->text(), text) && !std::exchange(keepsAmounts_, true)) {
      masked_.emplace(job_.slice, request_.prose, true);
      return start();
    }
    const std::vector<size_t> lost = masked_->lostStandIns(text);
    if (lost.empty() && !masked_->needsAlignment()) return accept(rest, std::move(text));
    // The best hypothesis that has all stand-ins and the most terms.
    size_t best = lost.empty() ? 0 : rest.size();
    size_t mostTerms = countWrittenTerms(*masked_, text);
    for (size_t i = 1; i < rest.size(); ++i) {
      const std::string other = textOf(rest[i]);
      const size_t terms = countWrittenTerms(*masked_, other);
      if ((best == rest.size() || terms > mostTerms) && isSound(rest[i], other))
        std::tie(best, mostTerms) = std::pair(i, terms);
    }
    if (best < rest.size()) return accept(rest.subspan(best), textOf(rest[best]));
    masked_->dropStandIns(lost, std::exchange(hasDropped_, true));
    start();
  }

  bool isSound(const Hypothesis& hypothesis, const std::string& text) const {
    return !isCut(hypothesis) && !isLooping(source_, hypothesis.words) &&
           masked_->lostStandIns(text).empty();
  }

  /// After a term the model may add an ending, but must not lose its way or add its own word.
  bool goesOnWell(const Hypothesis& hypothesis, const std::string& text) const {
    if (!text.starts_with(term_.text) || !isSound(hypothesis, text)) return false;
    const std::string_view rest = std::string_view(text).substr(term_.text.size());
    // A model that does not know the term makes up endings, but is not sure of them.
    const bool isGuess =
        joinsWord(characterAt(rest, 0)) && hypothesis.wordScores[forcedTokens_] < std::log(0.5F);
    return !isGuess && term_.mayGoOnWith(rest);
  }

  /// `text` is that of the first hypothesis.
  void accept(std::span<Hypothesis> beam, std::string text) {
    job_.results.clear();
    std::optional<TermPrefix> term;
    for (Hypothesis& hypothesis : beam) {
      if (job_.results.size() == wanted_.translations) break;
      const bool isBest = job_.results.empty();
      if (!isBest) text = textOf(hypothesis);
      if (!isBest && masked_ &&
          (isBlank(text) || !masked_->lostStandIns(text).empty() ||
           (!forced_.empty() && !goesOnWell(hypothesis, text))))
        continue;
      Result& result = job_.results.emplace_back();
      if (masked_) result.translation.warnings = doubtsAbout(hypothesis, text);
      std::optional<TermPrefix> own = restoreInto(result.restored, hypothesis, std::move(text));
      if (isBest) term = std::move(own);
      static_cast<Hypothesis&>(result.translation) = std::move(hypothesis);
      result.translation.source = source_;
    }
    if (!term || !force(std::move(*term))) finish();
  }

  /// Returns the first term that the model did not write by itself.
  std::optional<TermPrefix> restoreInto(Restored& restored, const Hypothesis& hypothesis,
                                        std::string text) const {
    if (masked_ && masked_->isCopiedBy(text)) {
      restored.copy(job_.slice, wanted_.spans);
    } else if (!masked_ || (!masked_->needsRestoring() && !wanted_.spans)) {
      restored.segment.text = std::move(text);
    } else {
      std::optional<Attention> attention;
      if (wanted_.spans || masked_->needsAlignment()) attention = attentionOf(hypothesis, text);
      Draft draft(*masked_, std::move(text), attention ? &*attention : nullptr);
      std::optional<TermPrefix> term =
          fillTerms(draft, forced_, forced_.empty() ? prefix_.size() : forced_.back().span.end);
      restored = restore(draft, wanted_.spans);
      return term;
    }
    return std::nullopt;
  }

  /// Has the search write the term and go on from there. The results stay if it does worse.
  bool force(TermPrefix term) {
    constexpr size_t kMostForced = 8;
    if (forced_.size() == kMostForced || system_.target.isReversed()) return false;
    const std::optional<Sentence> words = request_.prose.alphabet.written(term.text);
    if (!words) return false;
    forced_.push_back(term.term);
    term_ = std::move(term);
    Sentence start = request_.framing->targetOf(*words);
    forcedTokens_ = start.size();
    search(std::move(start));
    return true;
  }

  Attention attentionOf(const Hypothesis& hypothesis, std::string_view text) const {
    const Framing& framing = *request_.framing;
    Sentence words = hypothesis.words;
    if (!words.empty() && words.back() == system_.target.endOfSentence()) words.pop_back();
    const std::string framed = framing.sourceOf(input_).text;
    Attention attention{
        {},
        spansOfTokens(system_.source, source_, framed,
                      framed.size() - std::min(framed.size(), masked_->text().size())),
        spansOfTokens(system_.target, words, text)};
    words.push_back(system_.target.endOfSentence());
    SentencePairs pair;
    pair.source.add(source_);
    pair.target.add(words);
    if (!framing.prompt().empty()) pair.prompts.add(framing.prompt());
    const Ptr<ExpressionGraph> graph = worker_.graph();
    graph->switchParams(system_.ensemble[0].nameSpace);
    attention.layers = attentionOfLayers(*system_.model, graph, pair);
    return attention;
  }

  std::vector<std::string> doubtsAbout(const Hypothesis& hypothesis, std::string_view text) const {
    std::vector<std::string> doubts;
    if (isCut(hypothesis))
      doubts.push_back(
          fmt::format("the translation is cut short by --{}",
                      hasReachedMaxLength(hypothesis) ? "max-output-length" : "max-length-factor"));
    if (isLooping(source_, hypothesis.words)) doubts.emplace_back("the translation repeats itself");
    for (const std::string& number : changedNumbers(masked_->text(), text))
      doubts.push_back("a number is missing or changed: " + number);
    return doubts;
  }

  void finish() const {
    const auto share = static_cast<double>(job_.slice.span.size() + 1) /
                       static_cast<double>(passage_.segment.text.size() + 1);
    request_.job->progress(share, job_.results[0].translation.words.size());
  }

  const Request& request_;
  const System& system_;
  const Wanted& wanted_;
  SentenceJob& job_;
  const Passage& passage_;
  Scheduler::Worker worker_;

  /// Empty for a raw line.
  std::optional<MaskedSentence> masked_;
  std::string input_, prefix_;
  Sentence source_;
  Ptr<const SearchOptions> options_;
  bool allowsBlankStart_ = true;
  bool keepsAmounts_ = false;
  bool hasDropped_ = false;
  std::vector<ForcedTerm> forced_;
  /// The last of those, and the tokens up to its end.
  TermPrefix term_;
  size_t forcedTokens_ = 0;
};

}  // namespace

void searchSentence(const Request& request, const Wanted& wanted, SentenceJob& sentence,
                    const Scheduler::Worker& worker) {
  New<SentenceSearch>(request, wanted, sentence, worker)->start();
}

}  // namespace weft::nmt
