#include "translate/sentence_search.h"

#include <fmt/format.h>

#include <algorithm>

#include "prose/doubts.h"
#include "prose/preambles.h"
#include "prose/terms.h"
#include "prose/words.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

/// Each search after the first mends one fault of the one before, and each kind of fault only once
/// or twice.
class SentenceSearch : public std::enable_shared_from_this<SentenceSearch> {
 public:
  SentenceSearch(const Request& request, const Wanted& wanted, SentenceJob& job,
                 Scheduler::Worker worker)
      : request_(request),
        system_(request.system),
        prompting_(request.framing->prompting()),
        wanted_(wanted),
        job_(job),
        passage_(*job.passage),
        worker_(std::move(worker)),
        options_(passage_.isRaw ? request.options.search : request.search) {
    if (!passage_.isRaw) masked_ = std::make_unique<MaskedSentence>(job.slice, request.prose);
  }

  void search() {
    if (masked_ && !masked_->needsModel() && job_.prefix.empty()) {
      job_.results.emplace_back().restored.copy(job_.slice, wanted_.spans);
      return finish();
    }
    LineJob& job = *request_.job;
    const Framing& framing = *request_.framing;
    const size_t line = passage_.segment.line - 1;
    input_ = passage_.markers;
    input_ += masked_ ? masked_->text() : job_.slice.text();
    source_ = job.encodeSource(framing, input_, line, !masked_ || !job_.prefix.empty());
    hasWords_ = source_ != Sentence{system_.source.endOfSentence()};
    if (labelsAnswer_) source_ = prompting_->withLabel(source_);
    const std::string prefix =
        masked_ && !job_.prefix.empty() ? masked_->masked(job_.prefix) : job_.prefix;
    Guidance guidance{
        .shortlist = shortlist(), .seed = job_.seed, .allowBlankStart = allowsBlankStart_};
    if (!prefix.empty()) {
      guidance.prefix = job.encodeTarget(framing, prefix, line);
      guidance.prefix.pop_back();
    }
    forced_ = textOf(guidance.prefix);
    const bool isSearched = hasWords_ || !guidance.prefix.empty();
    if (isSearched) {
      if (guidance.prefix.empty()) guidance.prefix = framing.forcedStart();
      guidance.prompt = framing.prompt();
    }
    worker_.search({isSearched ? source_ : Sentence(), std::move(guidance),
                    std::bind_front(&SentenceSearch::judge, shared_from_this()), optionsOfInput()});
  }

 private:
  /// A language model's answer ends with its line, unless the input has several.
  Ptr<const SearchOptions> optionsOfInput() const {
    if (!prompting_ || input_.find('\n') == std::string::npos) return options_;
    const auto own = New<SearchOptions>(*options_);
    own->stopWords = prompting_->stopWords(false);
    return own;
  }

  /// With the tokens of the stand-ins and the terms.
  std::vector<Word> shortlist() const {
    if (!system_.shortlist) return {};
    std::vector<Word> words = system_.shortlist->wordsFor(source_);
    if (!masked_) return words;
    for (const SourceWord& word : masked_->words()) {
      if (word.role == SourceWord::Role::plain) continue;
      const bool isSpelt = word.form == SourceWord::Form::spelt;
      const Sentence own = system_.target.encode(isSpelt ? wordingOf(*masked_, word)
                                                         : word.shown.of(masked_->text()));
      words.insert(words.end(), own.begin(), own.end());
    }
    return words;
  }

  /// Most sentences need the text of one hypothesis, but several times.
  std::string textOf(const Sentence& words) {
    if (words != decodedWords_) {
      decodedWords_ = words;
      decoded_ = system_.target.decode(
          decodedWords_, system_.source.hasSegmenter() && system_.source.isCut(input_));
      if (prompting_) decoded_ = answerIn(decoded_, input_);
      std::ranges::replace(decoded_, '\n', ' ');  // a byte piece must not add a line
    }
    return decoded_;
  }

  bool hasReachedMaxLength(const Hypothesis& hypothesis) const {
    return options_->maxLength > 0 && hypothesis.words.size() >= options_->maxLength;
  }

  bool isCut(const Hypothesis& hypothesis) const {
    if (hypothesis.words.empty()) return false;
    const Word last = hypothesis.words.back();
    return (last != system_.target.endOfSentence() &&
            !std::ranges::binary_search(options_->stopWords, last)) ||
           (options_->forcesEnd && hasReachedMaxLength(hypothesis));
  }

  /// Whether a model in a chat has begun with something else than the translation.
  bool chats(const Hypothesis& hypothesis) const {
    return prompting_ && prompting_->isChat() && job_.prefix.empty() &&
           hasPreamble(system_.target.decode(hypothesis.words), input_, prompting_->sourceName(),
                       prompting_->targetName());
  }

  void judge(std::vector<Hypothesis> beam) {
    // An answer that has been begun for the model leaves no room for a preamble.
    if (chats(beam[0]) && !std::exchange(labelsAnswer_, true)) return search();
    if (!masked_ && wanted_.translations > 1) return accept(beam);
    const auto first = std::ranges::find_if(
        beam, [&](const Hypothesis& own) { return !isBlank(textOf(own.words)); });
    if (first == beam.end() && hasWords_ && std::exchange(allowsBlankStart_, false))
      return search();
    const std::span<Hypothesis> rest(first == beam.end() ? beam.begin() : first, beam.end());
    if (!masked_) return accept(rest);
    const std::string text = textOf(rest[0].words);
    if (!showsTranslations_ && mends(rest[0], text)) return search();

    const auto [best, missingTerms] = bestOf(rest);
    // A model that cannot copy has made a worse sentence of the terms, so the first results stay.
    if (showsTranslations_ && (best == rest.size() || missingTerms > 0 || !isSound(rest[best])))
      return finish();
    if (best < rest.size()) return accept(rest.subspan(best));
    masked_->dropStandIns(masked_->lostStandIns(text), std::exchange(hasDropped_, true));
    search();
  }

  /// Whether it has changed the search, for an output that loops, is cut short or changes an
  /// amount.
  bool mends(const Hypothesis& hypothesis, std::string_view text) {
    const bool mayGrow = !request_.options.hasOwnLengthFactor && !hasReachedMaxLength(hypothesis);
    if (options_ != request_.searchAgain &&
        ((isCut(hypothesis) && mayGrow) || isLooping(source_, hypothesis.words))) {
      options_ = request_.searchAgain;
      return true;
    }
    if (!changesAmount(masked_->text(), text) || std::exchange(keepsAmounts_, true)) return false;
    masked_ = std::make_unique<MaskedSentence>(job_.slice, request_.prose, true);
    return true;
  }

  bool isSound(const Hypothesis& hypothesis) const {
    return !isCut(hypothesis) && !isLooping(source_, hypothesis.words);
  }

  /// The first hypothesis with all stand-ins and the most terms, if any, and the terms that it
  /// lacks.
  std::pair<size_t, size_t> bestOf(std::span<const Hypothesis> beam) {
    std::pair<size_t, size_t> best{beam.size(), SIZE_MAX};
    for (size_t i = 0; i < beam.size() && best.second > 0; ++i) {
      const std::string text = textOf(beam[i].words);
      const size_t missing = countMissingTerms(*masked_, text);
      if (missing < best.second && masked_->lostStandIns(text).empty() &&
          (i == 0 || isSound(beam[i])))
        best = {i, missing};
    }
    return best;
  }

  void accept(std::span<Hypothesis> beam) {
    job_.results.clear();
    std::vector<size_t> missingTerms;
    for (size_t i = 0; i < beam.size() && job_.results.size() < wanted_.translations; ++i) {
      std::string text = textOf(beam[i].words);
      if (i > 0 && masked_ && !masked_->lostStandIns(text).empty()) continue;
      Result& result = job_.results.emplace_back();
      if (masked_) result.translation.warnings = doubtsAbout(beam[i], text);
      if (masked_ && i > 0 && isBlank(text))
        result.translation.warnings.emplace_back("the translation is empty");
      std::vector<size_t> missing = restoreInto(result.restored, beam[i], std::move(text));
      if (i == 0) missingTerms = std::move(missing);
      static_cast<Hypothesis&>(result.translation) = std::move(beam[i]);
      result.translation.source = source_;
    }
    // The terms are in place now, but the words around them were chosen for the model's own.
    // A prefix may have its own word for one, and the model would then write both.
    if (!missingTerms.empty() && job_.prefix.empty() && !std::exchange(showsTranslations_, true) &&
        masked_->showTranslations(missingTerms))
      return search();
    finish();
  }

  /// Returns the terms that the model did not write by itself.
  std::vector<size_t> restoreInto(Restored& restored, const Hypothesis& hypothesis,
                                  std::string text) const {
    std::vector<size_t> missingTerms;
    // A right-to-left model ends with the prefix, and a limit may have cut it.
    const bool hasPrefix = !job_.prefix.empty() && text.starts_with(forced_);
    if (masked_ && !hasPrefix && masked_->isCopiedBy(text)) {
      restored.copy(job_.slice, wanted_.spans);
    } else if (!masked_ || (!masked_->needsRestoring() && !wanted_.spans && !hasPrefix)) {
      restored.segment.text = std::move(text);
    } else {
      std::optional<Attention> attention;
      if (wanted_.spans || masked_->needsAlignment()) attention = attentionOf(hypothesis, text);
      Draft draft(*masked_, std::move(text),
                  hasPrefix ? Draft::Prefix{trimmed(job_.prefix), forced_.size()} : Draft::Prefix(),
                  attention ? &*attention : nullptr);
      missingTerms = fillTerms(draft);
      restored = restore(draft, wanted_.spans);
    }
    return missingTerms;
  }

  Attention attentionOf(const Hypothesis& hypothesis, std::string_view text) const {
    const Framing& framing = *request_.framing;
    Sentence words = hypothesis.words;
    if (!words.empty() && words.back() == system_.target.endOfSentence()) words.pop_back();
    const std::string framed = framing.sourceOf(input_).text;
    const auto [first, last] = prompting_ ? prompting_->textIn(source_, labelsAnswer_)
                                          : PieceRange{0, static_cast<uint32_t>(source_.size())};
    Attention attention{
        {},
        spansOfTokens(system_.source, {source_.begin() + first, source_.begin() + last}, framed,
                      framed.size() - std::min(framed.size(), masked_->text().size())),
        spansOfTokens(system_.target, words, text)};
    attention.sourceTokens.insert(attention.sourceTokens.begin(), first, Span());
    attention.sourceTokens.resize(source_.size());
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
    const bool fillsContext =
        prompting_ && source_.size() + hypothesis.words.size() > system_.model->context();
    if (isCut(hypothesis))
      doubts.push_back(fmt::format("the translation is cut short by {}",
                                   fillsContext                      ? "the model's context"
                                   : hasReachedMaxLength(hypothesis) ? "--max-output-length"
                                                                     : "--max-length-factor"));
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
  /// Null unless it is a language model.
  const Prompting* prompting_;
  const Wanted& wanted_;
  SentenceJob& job_;
  const Passage& passage_;
  Scheduler::Worker worker_;

  /// Null for a raw line.
  UPtr<MaskedSentence> masked_;
  std::string input_, forced_, decoded_;
  Sentence source_, decodedWords_;
  Ptr<const SearchOptions> options_;
  bool hasWords_ = false;
  bool allowsBlankStart_ = true;
  bool labelsAnswer_ = false;
  bool keepsAmounts_ = false;
  bool hasDropped_ = false;
  bool showsTranslations_ = false;
};

}  // namespace

void searchSentence(const Request& request, const Wanted& wanted, SentenceJob& sentence,
                    const Scheduler::Worker& worker) {
  New<SentenceSearch>(request, wanted, sentence, worker)->search();
}

}  // namespace weft::nmt
