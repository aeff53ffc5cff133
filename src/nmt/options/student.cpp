#include "options/student.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "options/parsed/devices.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

using StudentDefaults = std::initializer_list<std::pair<const char*, std::string>>;

void fillIn(Options& options, StudentDefaults defaults) {
  for (const auto& [name, value] : defaults) {
    const std::vector<std::string_view> words = splitAt(value, ' ');
    if (!options.has(name)) options.set(name, std::vector<std::string>(words.begin(), words.end()));
  }
}

bool hasAnyOf(const Options& options, std::initializer_list<const char*> names) {
  return std::ranges::any_of(names, [&](const char* name) { return options.has(name); });
}

bool isEnglish(const std::string& code) {
  const std::string language = lowerCase(code.substr(0, code.find_first_of("-_")));
  return language == "en" || language == "eng" || language == "english";
}

bool multipliesBfloat16() {
  const auto graph = New<ExpressionGraph>();
  graph->setDevice(CPU0);
  return graph->getBackend()->getInstructionSet() == "avx512bf16";
}

std::string wholeNumber(double value) { return std::to_string(std::llround(std::ceil(value))); }

}  // namespace

Options withStudentShape(Options options, std::string_view shape, bool sharesVocabulary) {
  if (shape == "base") fillIn(options, {{"dim-emb", "512"}, {"transformer-dim-ffn", "2048"}});
  if (shape == "base-memory") fillIn(options, {{"dim-emb", "384"}, {"dec-depth", "4"}});
  fillIn(options, {{"dim-emb", "256"},
                   {"transformer-dim-ffn", "1536"},
                   {"enc-depth", "6"},
                   {"dec-depth", "2"},
                   {"transformer-ffn-activation", "relu"},
                   {"transformer-decoder-autoreg", "rnn"},
                   {"dec-cell", "ssru"},
                   {sharesVocabulary ? "tied-embeddings-all" : "tied-embeddings", "true"}});
  return options;
}

Options withStudentRecipe(Options options, uint64_t tokens, size_t workers) {
  // A small text learns most from many small updates, and a large one affords steadier ones.
  const auto size = static_cast<double>(std::max<uint64_t>(tokens, 1));
  const double batch = std::min(std::clamp(std::sqrt(size), 500., 32000.), size);
  // A very small text needs more passes, as a model takes so many updates to learn anything.
  constexpr double kEpochs = 6, kFewestUpdates = 3000;
  const double epochs = std::max(kEpochs, kFewestUpdates * batch / size);
  const double updates = epochs * size / batch;
  const double warmup = std::min(updates / 8, 16000.);
  const double share = batch / static_cast<double>(workers);

  const bool isOnGpu = !DeviceOptions(options).gpus.empty();
  if (!hasAnyOf(options, {"after", "after-epochs", "after-batches"}))
    options.set("after", wholeNumber(epochs) + "e");
  if (!hasAnyOf(options, {"mini-batch", "mini-batch-words", "mini-batch-fit"})) {
    // The logits of a part then stay below about a gigabyte on a CPU.
    const double wordsInPart = isOnGpu ? 16000 : 4000;
    fillIn(options, {{"mini-batch-words", wholeNumber(share)},
                     {"optimizer-delay", wholeNumber(share / wordsInPart)}});
  }
  if (!hasAnyOf(options, {"precision", "gemm-type", "fp16"}) && !isOnGpu && multipliesBfloat16())
    options.set("precision", "bfloat16");

  // Firefox shows a model headlines as they are. Only the vocabulary of a large text can spell
  // them.
  if (size >= 2e7) {
    fillIn(options, {{"all-caps-every", "25"}});
    if (isEnglish(options.get<std::string>("source-lang")))
      fillIn(options, {{"english-title-case-every", "23"}});
  }

  // The rate has to fall as a model gets wider.
  const double rate = 0.0012 * std::sqrt(256. / options.get<float>("dim-emb"));
  // On a large text a student is too small to overfit.
  const char* regularization = size < 1e8 ? "0.1" : "0";
  // About a minute's work.
  const double wordsBetweenSaves = static_cast<double>(workers) * (isOnGpu ? 2e7 : 2.5e5);
  fillIn(options, {{"learn-rate", fmt::format("{:.3g}", rate)},
                   {"lr-warmup", wholeNumber(warmup)},
                   {"lr-decay-inv-sqrt", wholeNumber(warmup)},
                   {"optimizer-params", "0.9 0.98 1e-09"},
                   {"clip-norm", "0"},
                   {"exponential-smoothing", "0.0001"},
                   {"transformer-depth-scaling", "true"},
                   {"transformer-dropout", regularization},
                   {"label-smoothing", regularization},
                   {"max-length", "200"},
                   {"cost-type", "ce-mean-words"},
                   {"disp-freq", wholeNumber(std::min(updates / 50, 1000.))},
                   {"valid-freq", wholeNumber(std::min(updates / 16, 5000.))},
                   {"valid-metrics", "chrf bleu ce-mean-words"},
                   {"save-freq", wholeNumber(wordsBetweenSaves) + "t"},
                   {"overwrite", "true"},
                   {"beam-size", "1"},
                   {"normalize", "1"}});
  return options;
}

}  // namespace weft::nmt
