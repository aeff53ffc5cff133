#include "weft/nmt/translator.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <random>

#include "decode/fields.h"
#include "decode/line_job.h"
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

bool hasText(const Translation& translation) { return !isBlank(translation.text); }

}  // namespace

struct Translator::State {
  /// A sentence of a block.
  struct Unit {
    size_t line;
    bool isCut;
    Sentence source;
    Guidance guidance;
  };

  explicit State(const Options& given)
      : job(given, Command::translate), fields(job.system().options) {
    const Options& options = job.system().options;
    search = {.beamSize = options.get<size_t>("beam-size"),
              .normalize = options.get<float>("normalize"),
              .wordPenalty = options.get<float>("word-penalty"),
              .maxLengthFactor = options.get<float>("max-length-factor"),
              .allowUnknown = options.get<bool>("allow-unk"),
              .allowSpecial = options.get<bool>("allow-special"),
              .skipSoftmax = options.get<bool>("skip-cost"),
              .alignment = fields.wantsAlignment(),
              .repetitionPenalty = options.get<float>("repetition-penalty"),
              .noRepeatNgram = options.get<size_t>("no-repeat-ngram-size"),
              .sampling = samplingOf(options)};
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

  std::vector<Unit> unitsOf(const LineJob::Block& block, bool maySplit) {
    const System& system = job.system();
    std::vector<Unit> units;
    for (size_t line = 0; line < block[0].size(); ++line) {
      const std::string& text = block[0][line];
      if (!isUtf8(text)) throwError("the text to translate is not UTF-8");
      const bool isCut = system.source.hasSegmenter() && system.source.isCut(text);
      const bool isProse = maySplit && splits && !system.source.isCut(text);
      for (const std::string& sentence : isProse ? sentencesOf(text) : std::vector{text}) {
        Unit& unit = units.emplace_back(Unit{line, isCut, job.encodeSource(sentence, line)});
        if (system.shortlist) unit.guidance.shortlist = system.shortlist->wordsFor(unit.source);
        if (search.sampling.method != Sampling::Method::none) {
          std::seed_seq sequence{seed, seed >> 32, sentencesSampled++};
          unit.guidance.seed = std::mt19937_64(sequence)();
        }
        if (block.size() == 1) continue;
        unit.guidance.prefix = job.encodeTarget(block[1][line], line);
        unit.guidance.prefix.pop_back();
      }
    }
    return units;
  }

  std::vector<std::vector<Translation>> beamsOf(const std::vector<Unit>& units, size_t lines,
                                                const SearchOptions& options) {
    const System& system = job.system();
    SentencePairs pairs;
    for (const Unit& unit : units) pairs.source.add(unit.source);
    std::vector<std::vector<Translation>> results(units.size());
    job.forEachBatch(
        pairs, lines, [&](const SentencePairs& batch, const std::vector<size_t>& chosen) {
          std::vector<Guidance> guidance;
          guidance.reserve(chosen.size());
          for (const size_t unit : chosen) guidance.push_back(units[unit].guidance);
          auto beams = beamSearch(system.ensemble, system.graph, batch.source, system.target,
                                  options, std::move(guidance));
          size_t words = 0;
          for (size_t i = 0; i < chosen.size(); ++i) {
            words += beams[i].front().words.size();
            for (Hypothesis& hypothesis : beams[i]) {
              hypothesis.modelScores.resize(system.ensemble.size());
              std::string text = system.target.decode(hypothesis.words, units[chosen[i]].isCut);
              std::ranges::replace(text, '\n', ' ');  // a byte piece must not add a line
              results[chosen[i]].push_back({std::move(hypothesis), std::move(text)});
            }
          }
          return words;
        });
    return results;
  }

  /// The best hypothesis that has some text. If none has, a second search makes sure of one.
  Translation bestOf(const Unit& unit, std::vector<Translation>& beam) {
    if (const auto best = std::ranges::find_if(beam, hasText); best != beam.end())
      return std::move(*best);
    if (unit.source.size() == 1) return std::move(beam[0]);
    SearchOptions insistent = search;
    insistent.allowBlankStart = false;
    return std::move(beamsOf({unit}, 0, insistent)[0][0]);
  }

  std::vector<Translation> translate(const LineJob::Block& block) {
    const std::vector<Unit> units = unitsOf(block, block.size() == 1);
    std::vector<std::vector<Translation>> beams = beamsOf(units, block[0].size(), search);
    std::vector<Translation> lines;
    for (size_t i = 0; i < units.size(); ++i) {
      Translation best = bestOf(units[i], beams[i]);
      if (units[i].line == lines.size()) {
        lines.push_back(std::move(best));
        continue;
      }
      Translation& line = lines.back();
      appendSentence(line.text, best.text);
      line.words.insert(line.words.end(), best.words.begin(), best.words.end());
      line.wordScores.insert(line.wordScores.end(), best.wordScores.begin(), best.wordScores.end());
      line.logProbability += best.logProbability;
      line.score += best.score;
      for (size_t model = 0; model < best.modelScores.size(); ++model)
        line.modelScores[model] += best.modelScores[model];
    }
    return lines;
  }

  std::vector<std::vector<Translation>> translateNBest(const LineJob::Block& block) {
    return beamsOf(unitsOf(block, false), block[0].size(), search);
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
  bool splits;
  size_t longestSentence;
  uint64_t seed;
  uint64_t sentencesSampled = 0;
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
  if (files.size() != (forces ? 2 : 1))
    throwError("option 'input' needs {}, but has {}",
               forces ? "two files, the text and its prefixes" : "one file", files.size());
  state_->job.stream(files, [&](const LineJob::Block& block) { return state_->answer(block); });
}

}  // namespace weft::nmt
