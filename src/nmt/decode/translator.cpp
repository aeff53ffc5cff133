#include "weft/nmt/translator.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <random>

#include "decode/fields.h"
#include "decode/line_job.h"
#include "decode/search_crew.h"
#include "options/values.h"
#include "text/sentences.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

Sampling samplingOf(const Options& options) {
  using Method = Sampling::Method;
  const std::map<std::string, Sampling> methods{{"full", {Method::full}},
                                                {"topk", {Method::topk, 10}},
                                                {"nucleus", {Method::nucleus, 0.9f}},
                                                {"epsilon", {Method::epsilon, 0.02f}}};
  const auto words = options.getList<std::string>("output-sampling");
  if (words.empty() || words[0].empty() || words[0] == "false") return {};
  const auto refuse = [&] {
    throwError(
        "option 'output-sampling' takes 'full [T]', 'topk [K [T]]', 'nucleus [P [T]]' or 'epsilon "
        "[P [T]]' with positive numbers, not '{}'",
        fmt::to_string(fmt::join(words, " ")));
  };
  const std::string method = words[0] == "true" ? "full" : words[0];
  if (!methods.contains(method)) refuse();
  Sampling sampling = methods.at(method);
  std::vector<float*> slots{&sampling.parameter, &sampling.temperature};
  if (method == "full") slots.erase(slots.begin());
  for (size_t i = 1; i < words.size(); ++i) {
    const double number = parseNumber(words[i]).value_or(0);
    if (i > slots.size() || number <= 0) refuse();
    *slots[i - 1] = static_cast<float>(number);
  }
  return sampling;
}

/// N-best lists, alignments and prefixes are about one sentence.
bool splitsSentences(const System& system, bool aligns) {
  const Options& options = system.options;
  const bool canSplit =
      !aligns && !options.get<bool>("n-best") && !options.get<bool>("force-decode");
  if (options.has("split-sentences")) return canSplit && options.get<bool>("split-sentences");
  return canSplit && system.source.hasSegmenter();
}

SearchOptions translatingOptionsOf(const Options& options, bool aligns) {
  SearchOptions search = searchOptionsOf(options);
  search.allowSpecial = options.get<bool>("allow-special");
  search.skipSoftmax = options.get<bool>("skip-cost");
  search.alignment = aligns;
  search.repetitionPenalty = options.get<float>("repetition-penalty");
  search.noRepeatNgram = options.get<size_t>("no-repeat-ngram-size");
  search.sampling = samplingOf(options);
  return search;
}

Translation joined(std::vector<Translation> sentences) {
  Translation line = std::move(sentences.at(0));
  for (const Translation& next : std::span(sentences).subspan(1)) {
    appendSentence(line.text, next.text);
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
  using Tasks = std::deque<SearchTask>;

  explicit State(const Options& given)
      : job(given, Command::translate),
        fields(job.system().options),
        search(translatingOptionsOf(job.system().options, fields.wantsAlignment())),
        crew(job.system(), search) {
    const Options& options = job.system().options;
    splits = splitsSentences(job.system(), search.alignment);
    if (given.has("split-sentences") && given.get<bool>("split-sentences") && !splits)
      throwError("option 'split-sentences' cannot go with n-best, alignment or force-decode");
    longestSentence =
        std::min(options.get<size_t>("max-length-break"), options.get<size_t>("max-length"));
    seed = options.get<size_t>("seed") != 0 ? options.get<size_t>("seed") : std::random_device()();
  }

  // What is too long even so is halved at a space, since models drop most of an overlong input.
  void addSentence(std::vector<std::string>& sentences, std::string_view tags,
                   std::string_view sentence) const {
    const size_t middle = sentence.size() / 2;
    const size_t after = sentence.find(' ', middle);
    const size_t space = after != std::string_view::npos ? after : sentence.rfind(' ', middle);
    const bool mayBeLong =
        sentence.size() + 2 >= longestSentence && space != std::string_view::npos;
    if (!mayBeLong || job.system().source.encode(sentence).size() < longestSentence) {
      sentences.push_back(std::string(tags).append(sentence));
      return;
    }
    addSentence(sentences, tags, trimmed(sentence.substr(0, space)));
    addSentence(sentences, tags, trimmed(sentence.substr(space)));
  }

  std::vector<std::string> sentencesOf(std::string_view line) const {
    const size_t tags = lengthOfTags(line);
    std::vector<std::string> sentences;
    for (const std::string_view sentence : splitSentences(line.substr(tags)))
      addSentence(sentences, line.substr(0, tags), sentence);
    if (sentences.empty()) sentences.emplace_back();
    return sentences;
  }

  /// Without its `finish`.
  SearchTask taskOf(const LineJob::Block& block, size_t line, std::string_view sentence,
                    size_t number) {
    SearchTask task{job.encodeSource(sentence, line)};
    if (job.system().shortlist)
      task.guidance.shortlist = job.system().shortlist->wordsFor(task.source);
    if (search.sampling.method != Sampling::Method::none) {
      std::seed_seq sequence{seed, seed >> 32, linesSearched + line, number};
      task.guidance.seed = std::mt19937_64(sequence)();
    }
    if (block.size() == 1) return task;
    task.guidance.prefix = job.encodeTarget(block[1][line], line);
    task.guidance.prefix.pop_back();
    return task;
  }

  Translation withText(Hypothesis hypothesis, std::string_view source) const {
    const System& system = job.system();
    hypothesis.modelScores.resize(system.ensemble.size());
    std::string text = system.target.decode(
        hypothesis.words, system.source.hasSegmenter() && system.source.isCut(source));
    std::ranges::replace(text, '\n', ' ');  // a byte piece must not add a line
    return {std::move(hypothesis), std::move(text)};
  }

  /// Asks for the best hypothesis that has some text. If none has, a second search makes sure of
  /// one.
  void seekBest(SearchTask task, std::string_view line, double share, Translation& best,
                Tasks& tasks) {
    task.finish = [this, again = task, line, share, &best,
                   &tasks](std::vector<Hypothesis> beam) mutable {
      for (Hypothesis& hypothesis : beam) {
        best = withText(std::move(hypothesis), line);
        if (!isBlank(best.text) || again.source.size() == 1 || !again.guidance.allowBlankStart)
          return job.progress(share, best.words.size());
      }
      again.guidance.allowBlankStart = false;
      seekBest(std::move(again), line, share, best, tasks);
    };
    tasks.push_back(std::move(task));
  }

  // The longest come first, so that all threads end together. Lines are tokenized as they are
  // taken.
  void searchAll(const std::vector<std::string>& lines, const SearchCrew::Prepare& prepare) {
    if (!std::ranges::all_of(lines, isUtf8)) throwError("the text to translate is not UTF-8");
    std::vector<size_t> order(lines.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater<>(),
                             [&](size_t line) { return lines[line].size(); });
    crew.run(order, prepare);
    linesSearched += lines.size();
  }

  std::vector<Translation> translate(const LineJob::Block& block) {
    std::vector<std::vector<Translation>> parts(block[0].size());
    searchAll(block[0], [&](size_t line, Tasks& tasks) {
      const std::string& text = block[0][line];
      const bool isProse = splits && block.size() == 1 && !job.system().source.isCut(text);
      const std::vector<std::string> sentences = isProse ? sentencesOf(text) : std::vector{text};
      parts[line].resize(sentences.size());
      for (size_t i = 0; i < sentences.size(); ++i)
        seekBest(taskOf(block, line, sentences[i], i), text,
                 1. / static_cast<double>(sentences.size()), parts[line][i], tasks);
    });
    std::vector<Translation> lines;
    lines.reserve(parts.size());
    for (std::vector<Translation>& sentences : parts) lines.push_back(joined(std::move(sentences)));
    return lines;
  }

  std::vector<std::vector<Translation>> translateNBest(const LineJob::Block& block) {
    std::vector<std::vector<Translation>> lists(block[0].size());
    searchAll(block[0], [&](size_t line, Tasks& tasks) {
      tasks.emplace_back(taskOf(block, line, block[0][line], 0)).finish =
          [&, line](std::vector<Hypothesis> beam) {
            for (Hypothesis& hypothesis : beam)
              lists[line].push_back(withText(std::move(hypothesis), block[0][line]));
            job.progress(1, lists[line][0].words.size());
          };
    });
    return lists;
  }

  std::string answer(const LineJob::Block& block) {
    const Options& options = job.system().options;
    const bool logs = !options.get<bool>("quiet-translation");
    size_t number = job.linesBefore();
    const auto textOf = [&](const Translation& t, bool isBest) {
      if (logs && isBest) job.log().record(fmt::format("Best translation {} : {}", number, t.text));
      return t.text + fields.of(t.alignment, t.wordScores);
    };
    std::string output;
    if (!options.get<bool>("n-best")) {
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

  LineJob job;
  ExtraFields fields;
  SearchOptions search;
  SearchCrew crew;
  bool splits;
  size_t longestSentence;
  uint64_t seed;
  uint64_t linesSearched = 0;
};

Translator::Translator(const Options& options) : state_(std::make_unique<State>(options)) {}
Translator::Translator(Translator&&) noexcept = default;
Translator& Translator::operator=(Translator&&) noexcept = default;
Translator::~Translator() = default;

std::vector<Translation> Translator::translate(const std::vector<std::string>& lines,
                                               const std::vector<std::string>& prefixes) {
  if (prefixes.empty()) return state_->translate({lines});
  if (prefixes.size() != lines.size())
    throwError("{} lines have {} prefixes", lines.size(), prefixes.size());
  return state_->translate({lines, prefixes});
}

std::vector<std::vector<Translation>> Translator::translateNBest(
    const std::vector<std::string>& lines) {
  return state_->translateNBest({lines});
}

void Translator::run() {
  const Options& options = state_->job.system().options;
  const auto files = options.getList<std::string>("input");
  const bool forces = options.get<bool>("force-decode");
  const size_t fields = forces && options.get<bool>("tsv") ? 2 : 1;
  if (files.size() * fields != (forces ? 2 : 1))
    throwError("option 'input' needs {}, but has {}",
               forces ? "two files, the text and its prefixes" : "one file", files.size());
  state_->job.stream(ParallelReader(files, fields),
                     [&](const LineJob::Block& block) { return state_->answer(block); });
}

}  // namespace weft::nmt
