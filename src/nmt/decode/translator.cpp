#include "weft/nmt/translator.h"

#include <fmt/format.h>

#include <algorithm>

#include "decode/line_job.h"

namespace weft::nmt {
namespace {

std::string onlyFile(const Options& options, const std::string& name) {
  const auto files = options.getList<std::string>(name);
  if (files.size() != 1) throwError("option '{}' needs one file, but has {}", name, files.size());
  return files[0];
}

std::string modelFile(const Options& options) {
  requireCommand(options, Command::translate);
  if (options.getList<std::string>("models").size() > 1) {
    throwError("weft does not support ensembles: give option 'models' one file");
  }
  return onlyFile(options, "models");
}

}  // namespace

struct Translator::State {
  explicit State(const Options& options)
      : job(options, modelFile(options)),
        search{.beamSize = options.get<size_t>("beam-size"),
               .normalize = options.get<float>("normalize"),
               .wordPenalty = options.get<float>("word-penalty"),
               .maxLengthFactor = options.get<float>("max-length-factor"),
               .allowUnknown = options.get<bool>("allow-unk"),
               .allowSpecial = options.get<bool>("allow-special"),
               .skipSoftmax = options.get<bool>("skip-cost")} {}

  /// The best `kept` translations of each line.
  std::vector<std::vector<Translation>> translate(const LineJob::Block& block, size_t kept) {
    const System& system = job.system();
    std::vector<std::vector<Translation>> results(block[0].size());
    job.forEachBatch(block, [&](const SentencePairs& batch, const std::vector<size_t>& lines) {
      auto beams = beamSearch(*system.model, system.graph, batch.source, system.target, search);
      size_t words = 0;
      for (size_t i = 0; i < lines.size(); ++i) {
        words += beams[i].front().words.size();
        beams[i].resize(std::min(kept, beams[i].size()));
        for (Hypothesis& hypothesis : beams[i]) {
          std::string text = system.target.decode(hypothesis.words);
          std::ranges::replace(text, '\n', ' ');  // a byte piece must not add a line
          results[lines[i]].push_back({std::move(hypothesis), std::move(text)});
        }
      }
      return words;
    });
    return results;
  }

  LineJob job;
  SearchOptions search;
};

Translator::Translator(const Options& options) : state_(std::make_unique<State>(options)) {}
Translator::Translator(Translator&&) noexcept = default;
Translator& Translator::operator=(Translator&&) noexcept = default;
Translator::~Translator() = default;

std::vector<Translation> Translator::translate(const std::vector<std::string>& lines) {
  std::vector<Translation> best;
  best.reserve(lines.size());
  for (auto& beam : state_->translate({lines}, 1)) best.push_back(std::move(beam.front()));
  return best;
}

std::vector<std::vector<Translation>> Translator::translateNBest(
    const std::vector<std::string>& lines) {
  return state_->translate({lines}, SIZE_MAX);
}

void Translator::run() {
  LineJob& job = state_->job;
  const Options& options = job.system().options;
  const bool nBest = options.get<bool>("n-best");
  const bool wordScores = options.get<bool>("word-scores");
  const bool logged = !options.get<bool>("quiet-translation");
  job.stream({onlyFile(options, "input")}, [&](const LineJob::Block& block) {
    std::string output;
    size_t number = job.linesBefore();
    for (const std::vector<Translation>& beam : state_->translate(block, nBest ? SIZE_MAX : 1)) {
      if (logged) job.log().record(fmt::format("Best translation {} : {}", number, beam[0].text));
      for (const Translation& t : beam) {
        const std::string line = wordScores ? t.text + wordScoresField(t.wordScores) : t.text;
        output += nBest ? fmt::format("{} ||| {} ||| F0= {:g} ||| {:g}", number, line,
                                      t.logProbability, t.score)
                        : line;
        output += '\n';
      }
      ++number;
    }
    return output;
  });
}

}  // namespace weft::nmt
