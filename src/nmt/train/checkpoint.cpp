#include "train/checkpoint.h"

#include <filesystem>

#include "options/yaml.h"
#include "text/files.h"

namespace weft::nmt {
namespace {

namespace fs = std::filesystem;

constexpr const char* kOptimizerSuffix = ".optimizer.npz";
constexpr const char* kProgressSuffix = ".progress.yml";

// Relative to `folder` if it lies in there, so that the folder can move; otherwise absolute.
std::string pathFrom(const fs::path& folder, const std::string& file) {
  const fs::path whole =
      fs::canonical(fs::absolute(file).parent_path()) / fs::path(file).filename();
  const fs::path relative = whole.lexically_relative(fs::canonical(folder));
  return *relative.begin() == ".." ? whole : relative;
}

std::string decoderConfig(const Options& training, const std::string& model) {
  const fs::path folder = fs::absolute(model).parent_path();
  const std::vector<std::string> vocabularies = filePair(training, "vocabs");
  Options decoding(Command::translate);
  decoding.set("models", fs::path(model).filename().string());
  decoding.set("vocabs", {pathFrom(folder, vocabularies[0]), pathFrom(folder, vocabularies[1])});
  for (const char* name : {"beam-size", "normalize", "word-penalty"}) {
    decoding.set(name, training.get<std::string>(name));
  }
  for (const char* name : {"max-length-factor", "allow-unk"}) {
    if (training.has(name)) decoding.set(name, training.get<std::string>(name));
  }
  // Marian's own defaults for these would translate one sentence at a time.
  for (const char* name : {"mini-batch", "maxi-batch", "maxi-batch-sort"}) {
    decoding.set(name, decoding.get<std::string>(name));
  }
  return "relative-paths: true\n" + decoding.toYaml(false);
}

void saveParameters(const System& system, const std::vector<io::Item>& parameters,
                    const std::string& file, Log& log) {
  log.info("Saving model weights and runtime parameters to " + file);
  saveModel(file, parameters, system.options, {system.source.size(), system.target.size()});
}

void saveForDecoding(const System& system, const std::vector<io::Item>& parameters,
                     const std::string& file, Log& log) {
  saveParameters(system, parameters, file, log);
  io::writeFile(file + ".decoder.yml", decoderConfig(system.options, file));
}

}  // namespace

void saveCheckpoint(const System& system, optim::Optimizer& optimizer, const TrainingState& state,
                    bool numbered, Log& log) {
  const auto model = system.options.get<std::string>("model");
  const std::vector<io::Item> parameters = optimizer.smoothedParameters();
  if (numbered) {
    const std::string suffix = fs::path(model).extension();
    const std::string iteration = ".iter" + std::to_string(state.progress.updates);
    saveParameters(system, parameters, fs::path(model).replace_extension(iteration + suffix), log);
  }
  // The largest file goes first: if the disk is full, the last checkpoint is still untouched.
  optimizer.save(model + kOptimizerSuffix, state.toYaml());
  saveForDecoding(system, parameters, model, log);
  io::writeFile(model + ".yml", system.options.toYaml());
  io::writeFile(model + kProgressSuffix, state.toYaml());
}

void saveBest(const System& system, const std::vector<io::Item>& parameters,
              const std::string& metric, Log& log) {
  const auto model = system.options.get<std::string>("model");
  saveForDecoding(system, parameters,
                  model + ".best-" + metric + fs::path(model).extension().string(), log);
}

void resume(const Options& options, optim::Optimizer& optimizer, TrainingState& state) {
  const auto model = options.get<std::string>("model");
  const std::string checkpoint = model + kOptimizerSuffix;
  std::string notes;
  try {
    if (!options.get<bool>("no-optimizer-reload") && fileExists(checkpoint))
      notes = optimizer.resume(checkpoint);
  } catch (const Error& error) {
    throwError("{}; --no-optimizer-reload goes on without it", error.what());
  }
  // The checkpoint's own copy of the progress is from the same update as its parameters.
  if (const std::string file = model + kProgressSuffix; fileExists(file)) {
    notes.empty() ? state.read(readYamlText(file), file) : state.read(notes, checkpoint);
  }
  optimizer.setSteps(state.progress.updates);
  if (options.get<bool>("no-restore-corpus")) state.batchesInEpoch = state.sentencesInEpoch = 0;
  if (options.get<bool>("valid-reset-stalled")) {
    state.progress.stalled = state.progress.mostStalled = 0;
    for (auto& [name, history] : state.metrics) history.stalled = 0;
  }
}

}  // namespace weft::nmt
