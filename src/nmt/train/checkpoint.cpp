#include "train/checkpoint.h"

#include <fmt/format.h>

#include <filesystem>

#include "options/yaml.h"
#include "text/files.h"

namespace weft::nmt {
namespace {

namespace fs = std::filesystem;

constexpr const char* kOptimizerSuffix = ".optimizer.npz";
constexpr const char* kProgressSuffix = ".progress.yml";
constexpr const char* kCurvesSuffix = ".curves.tsv";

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
  for (const char* name : {"max-length-factor", "allow-unk", "source-prefix"}) {
    if (training.has(name)) decoding.set(name, training.get<std::string>(name));
  }
  // Marian's own defaults for these would translate one sentence at a time.
  for (const char* name : {"mini-batch", "maxi-batch", "maxi-batch-sort"}) {
    decoding.set(name, decoding.get<std::string>(name));
  }
  return "relative-paths: true\n" + decoding.toYaml(false);
}

void writePage(const fs::path& draft, const Options& options, const TrainingState& state) {
  const std::string name = fs::path(options.get<std::string>("model")).filename();
  io::writeFile(draft / (name + ".html"), state.curves.page(name));
}

void writeModels(const fs::path& draft, const System& system,
                 const std::vector<io::Item>& parameters, uint64_t updates,
                 const ModelCopies& copies, Log& log) {
  const fs::path model = system.options.get<std::string>("model");
  const std::string suffix = model.extension();
  const auto write = [&](const fs::path& file, bool isForDecoding) {
    log.info("Saving model weights and runtime parameters to " + file.string());
    const std::string place = draft / file.filename();
    saveModel(place, parameters, system.options, {system.source.size(), system.target.size()},
              system.huggingFaceConfig);
    if (isForDecoding) io::writeFile(place + ".decoder.yml", decoderConfig(system.options, file));
  };
  for (const std::string& metric : copies.bestBy)
    write(fmt::format("{}.best-{}{}", model.string(), metric, suffix), true);
  if (copies.isNumbered)
    write(fs::path(model).replace_extension(fmt::format(".iter{}{}", updates, suffix)), false);
  write(model, true);
}

}  // namespace

void saveCheckpoint(const ModelFolder* folder, const System& system, optim::Optimizer& optimizer,
                    const TrainingState& state, const ModelCopies& copies, Log& log) {
  if (!folder) {
    optimizer.save("");
    optimizer.smoothedParameters();
    return;
  }
  folder->replaceFiles([&](const fs::path& draft) {
    const std::string stem = draft / fs::path(system.options.get<std::string>("model")).filename();
    optimizer.save(stem + kOptimizerSuffix, state.toYaml());
    writeModels(draft, system, optimizer.smoothedParameters(), state.progress.updates, copies, log);
    io::writeFile(stem + ".yml", system.options.toYaml());
    io::writeFile(stem + kProgressSuffix, state.toYaml());
    io::writeFile(stem + kCurvesSuffix, state.curves.toText());
    writePage(draft, system.options, state);
  });
}

void refreshCurves(const ModelFolder& folder, const Options& options, const TrainingState& state,
                   Log& log) {
  try {
    folder.replaceFiles([&](const fs::path& draft) { writePage(draft, options, state); });
  } catch (const Error& error) {
    log.warn(error.what());
  }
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
  if (optimizer.steps() != state.progress.updates) optimizer.setSteps(state.progress.updates);
  if (const std::string file = model + kCurvesSuffix; fileExists(file))
    state.curves.read(readBytes(file));
  if (options.get<bool>("no-restore-corpus")) {
    state.batchesInEpoch = state.sentencesInEpoch = 0;
    state.position = {};
  }
  if (options.get<bool>("valid-reset-stalled")) {
    state.progress.stalled = state.progress.mostStalled = 0;
    for (auto& [name, history] : state.metrics) history.stalled = 0;
  }
}

}  // namespace weft::nmt
