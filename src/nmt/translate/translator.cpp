#include "weft/nmt/translator.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <numeric>
#include <random>

#include "data/seeds.h"
#include "text/sentences.h"
#include "text/tokens.h"
#include "translate/fields.h"
#include "translate/line_scores.h"

namespace weft::nmt {
namespace {

// A new one looks through the whole vocabulary.
Ptr<const Framing> framingFor(const System& system, const LanguageOptions& languages) {
  if (languages == system.framing->options()) return system.framing;
  return New<const Framing>(system.text, system.source, system.target, languages);
}

Translation joined(std::vector<Translation> sentences) {
  Translation line = std::move(sentences.at(0));
  for (const Translation& next : std::span(sentences).subspan(1)) {
    appendSentence(line.text, next.text);
    line.source.insert(line.source.end(), next.source.begin(), next.source.end());
    line.words.insert(line.words.end(), next.words.begin(), next.words.end());
    line.wordScores.insert(line.wordScores.end(), next.wordScores.begin(), next.wordScores.end());
    line.logProbability += next.logProbability;
    line.score += next.score;
    for (size_t model = 0; model < next.modelScores.size(); ++model)
      line.modelScores[model] += next.modelScores[model];
  }
  return line;
}

}  // namespace

struct Translator::State {
  using Worker = Scheduler::Worker;

  /// `given` are the user's own among the options.
  State(Ptr<LineJob> shared, Options all, const Options& given)
      : job(std::move(shared)),
        system(job->system()),
        unparsed(std::move(all)),
        options(unparsed, given, system.rules),
        framing(framingFor(system, options.languages)),
        splits(options.splitsSentences.value_or(system.source.hasSegmenter())),
        longestSentence(std::min(options.longestSentence, system.limit.tokens)) {}

  // What is too long even so is halved at a space, since models drop most of an overlong input.
  void addSentence(std::vector<std::string>& sentences, std::string_view tags,
                   std::string_view sentence) const {
    const size_t middle = sentence.size() / 2;
    const size_t after = sentence.find(' ', middle);
    const size_t space = after != std::string_view::npos ? after : sentence.rfind(' ', middle);
    const bool mayBeLong =
        sentence.size() + 2 >= longestSentence && space != std::string_view::npos;
    if (!mayBeLong || system.source.encode(sentence).size() < longestSentence) {
      sentences.push_back(std::string(tags).append(sentence));
      return;
    }
    addSentence(sentences, tags, trimmed(sentence.substr(0, space)));
    addSentence(sentences, tags, trimmed(sentence.substr(space)));
  }

  std::vector<std::string> sentencesOf(std::string_view line) const {
    const size_t tags = framing->lengthOfMarkers(line);
    std::vector<std::string> sentences;
    for (const std::string_view sentence : splitSentences(line.substr(tags)))
      addSentence(sentences, line.substr(0, tags), sentence);
    if (sentences.empty()) sentences.emplace_back();
    return sentences;
  }

  /// Without its `finish`.
  SearchTask taskOf(const LineJob::Block& block, size_t line, std::string_view sentence,
                    uint64_t draw) const {
    SearchTask task{.source = job->encodeSource(*framing, sentence, line),
                    .guidance = {.seed = draw},
                    .options = options.search};
    if (system.shortlist) task.guidance.shortlist = system.shortlist->wordsFor(task.source);
    Sentence& prefix = task.guidance.prefix;
    if (block.size() > 1 && !isBlank(block[1][line])) {
      prefix = job->encodeTarget(*framing, block[1][line], line);
      prefix.pop_back();
    }
    if (task.source.size() == 1 && prefix.empty()) return task;
    if (prefix.empty()) prefix = framing->forcedStart();
    task.guidance.prompt = framing->prompt();
    return task;
  }

  Translation withText(Hypothesis hypothesis, std::string_view line, const Sentence& source) const {
    hypothesis.modelScores.resize(system.ensemble.size());
    std::string text = system.target.decode(
        hypothesis.words, system.source.hasSegmenter() && system.source.isCut(line));
    std::ranges::replace(text, '\n', ' ');  // a byte piece must not add a line
    return {std::move(hypothesis), std::move(text), source};
  }

  /// Asks for the best hypothesis that has some text. If none has, a second search makes sure of
  /// one.
  void seekBest(SearchTask task, std::string_view line, double share, Translation& best,
                const Worker& worker) const {
    task.finish = [=, this, again = task, &best](std::vector<Hypothesis> beam) mutable {
      for (Hypothesis& hypothesis : beam) {
        best = withText(std::move(hypothesis), line, again.source);
        if (!isBlank(best.text) || again.source.size() == 1 || !again.guidance.allowBlankStart)
          return job->progress(share, best.words.size());
      }
      again.guidance.allowBlankStart = false;
      seekBest(std::move(again), line, share, best, worker);
    };
    worker.search(std::move(task));
  }

  // The longest come first, so that all threads end together. Lines are tokenized as they are
  // taken. `start` gets a line, and the seed of its first sentence.
  void searchAll(const std::vector<std::string>& lines, const Poll& poll,
                 const std::function<void(size_t, uint64_t, const Worker&)>& start) {
    if (!std::ranges::all_of(lines, isUtf8)) throwError("the text to translate is not UTF-8");
    // A wrong or missing language is found before any work, and at its first line.
    for (size_t line = 0; line < lines.size(); ++line) job->framed(*framing, lines[line], line);
    // Without one given it is drawn for each call, or forked processes would sample alike.
    const bool draws =
        options.seed == 0 && options.search->sampling.method != Sampling::Method::none;
    const uint64_t own = draws ? std::random_device()() : options.seed;
    const uint64_t before = linesSearched.fetch_add(lines.size());
    std::vector<size_t> order(lines.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater<>(),
                             [&](size_t line) { return lines[line].size(); });
    const auto startItem = [&](size_t item, const Worker& worker) {
      start(order[item], seedOf(own, before + order[item]), worker);
    };
    job->scheduler().run({lines.size(), options.search->beamSize, startItem}, poll);
  }

  std::vector<Translation> translate(const LineJob::Block& block, const Poll& poll = {}) {
    std::vector<std::vector<Translation>> parts(block[0].size());
    searchAll(block[0], poll, [&](size_t line, uint64_t draw, const Worker& worker) {
      const std::string& text = block[0][line];
      const bool isProse = splits && block.size() == 1 && !system.source.isCut(text);
      const std::vector<std::string> sentences = isProse ? sentencesOf(text) : std::vector{text};
      parts[line].resize(sentences.size());
      for (size_t i = 0; i < sentences.size(); ++i)
        seekBest(taskOf(block, line, sentences[i], draw + i), text,
                 1. / static_cast<double>(sentences.size()), parts[line][i], worker);
    });
    std::vector<Translation> lines;
    lines.reserve(parts.size());
    for (std::vector<Translation>& sentences : parts) lines.push_back(joined(std::move(sentences)));
    return lines;
  }

  std::vector<std::vector<Translation>> translateNBest(const LineJob::Block& block,
                                                       const Poll& poll = {}) {
    std::vector<std::vector<Translation>> lists(block[0].size());
    searchAll(block[0], poll, [&](size_t line, uint64_t draw, const Worker& worker) {
      SearchTask task = taskOf(block, line, block[0][line], draw);
      task.finish = [&, line, source = task.source](std::vector<Hypothesis> beam) {
        for (Hypothesis& hypothesis : beam)
          lists[line].push_back(withText(std::move(hypothesis), block[0][line], source));
        job->progress(1, lists[line][0].words.size());
      };
      worker.search(std::move(task));
    });
    return lists;
  }

  std::string answer(const LineJob::Block& block) {
    size_t number = job->linesBefore();
    const auto textOf = [&](const Translation& t, bool isBest) {
      if (options.logsTranslations && isBest)
        job->log().record(fmt::format("Best translation {} : {}", number, t.text));
      return t.text + formatFields(options.fields, t.alignment, t.wordScores);
    };
    std::string output;
    if (!options.isNBest) {
      for (const Translation& best : translate(block)) {
        output += textOf(best, true) + '\n';
        ++number;
      }
      return output;
    }
    for (const std::vector<Translation>& beam : translateNBest(block)) {
      for (const Translation& t : beam) {
        output += fmt::format("{} ||| {} |||", number, textOf(t, &t == beam.data()));
        for (size_t model = 0; model < t.modelScores.size(); ++model)
          output += fmt::format(" F{}= {:g}", model, t.modelScores[model]);
        output += fmt::format(" ||| {:g}\n", t.score);
      }
      ++number;
    }
    return output;
  }

  /// All that `with` has made share it.
  Ptr<LineJob> job;
  const System& system;
  /// What `with` starts from.
  Options unparsed;
  TranslationOptions options;
  Ptr<const Framing> framing;
  bool splits;
  size_t longestSentence;
  std::atomic<uint64_t> linesSearched = 0;
};

Translator::Translator(const Options& options) {
  const auto job = New<LineJob>(System::open(options, Command::translate));
  state_ = std::make_unique<State>(job, job->system().options, options);
}

Translator::Translator(UPtr<State> state) : state_(std::move(state)) {}
Translator::Translator(Translator&&) noexcept = default;
Translator& Translator::operator=(Translator&&) noexcept = default;
Translator::~Translator() = default;

Translator Translator::with(const Options& changes) const {
  requireCommand(changes, Command::translate);
  return Translator(
      std::make_unique<State>(state_->job, withChanges(state_->unparsed, changes), changes));
}

const Vocabulary& Translator::sourceVocabulary() const { return state_->system.source; }
const Vocabulary& Translator::targetVocabulary() const { return state_->system.target; }

std::vector<Translation> Translator::translate(const std::vector<std::string>& lines,
                                               const std::vector<std::string>& prefixes,
                                               const Poll& poll) {
  if (prefixes.empty()) return state_->translate({lines}, poll);
  if (prefixes.size() != lines.size())
    throwError("{} lines have {} prefixes", lines.size(), prefixes.size());
  return state_->translate({lines, prefixes}, poll);
}

std::vector<std::vector<Translation>> Translator::translateNBest(
    const std::vector<std::string>& lines, const Poll& poll) {
  return state_->translateNBest({lines}, poll);
}

std::vector<Score> Translator::score(const std::vector<std::string>& sources,
                                     const std::vector<std::string>& targets, const Poll& poll) {
  return scoreLines(*state_->job, *state_->framing, sources, targets,
                    state_->options.search->alignment, poll);
}

void Translator::run() {
  const TranslationOptions& options = state_->options;
  const size_t fields = options.isTsv ? 2 : 1;
  if (options.input.size() * fields != (options.forcesPrefixes ? 2 : 1))
    throwError("option 'input' needs {}, but has {}",
               options.forcesPrefixes ? "two files, the text and its prefixes" : "one file",
               options.input.size());
  using Form = ParallelReader::Form;
  state_->job->stream(
      ParallelReader(options.input, fields, options.isWrapped ? Form::wrapped : Form::lines),
      [&](const LineJob::Block& block) { return state_->answer(block); });
}

}  // namespace weft::nmt
