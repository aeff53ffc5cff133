#include "train/checkpoint.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <utility>

#include "options/yaml.h"
#include "store/tensors.h"
#include "system/settings.h"
#include "text/files.h"

namespace weft::nmt {
namespace {

namespace fs = std::filesystem;

void writePage(const fs::path& draft, const Options& options, const TrainingState& state) {
  const std::string name = fs::path(options.get<std::string>("model")).filename();
  io::writeFile(draft / (name + kPageSuffix), state.curves.page(name));
}

void writeModels(const fs::path& draft, const ProtectedFiles& inputs, const System& system,
                 const std::vector<io::Item>& parameters, uint64_t updates,
                 const ModelCopies& copies, Log& log) {
  const fs::path model = system.options.get<std::string>("model");
  const std::string suffix = model.extension();
  StoredModel stored = system.origin;
  stored.settings = carriedSettings(system.options);
  stored.vocabularies = Vocabularies{system.source, system.target}.record();
  const auto write = [&](const fs::path& file, bool isForDecoding) {
    log.info("Saving model weights and runtime parameters to " + file.string());
    const std::string place = draft / file.filename();
    saveModel(place, parameters, stored, system.options);
    if (isForDecoding)
      io::writeFile(place + kDecoderSuffix,
                    decoderConfig(stored.settings, file, filePair(system.options, "vocabs")));
  };
  // The checkpoint matters more than a copy whose name is taken.
  const auto writeCopy = [&](const fs::path& file, bool isForDecoding) {
    try {
      inputs.requireSideFile(file);
    } catch (const Error& error) {
      return log.warn(error.what());
    }
    write(file, isForDecoding);
  };
  for (const std::string& metric : copies.bestBy)
    writeCopy(fmt::format("{}.best-{}{}", model.string(), metric, suffix), true);
  if (copies.isNumbered)
    writeCopy(fs::path(model).replace_extension(fmt::format(".iter{}{}", updates, suffix)), false);
  write(model, true);
}

/// Whether the graph's parameters are those of a checkpoint, or their averages. Marian may have
/// rounded one or the other to 16 bits.
bool belongsToCheckpoint(ExpressionGraph& graph, const std::string& checkpoint) {
  const std::vector<io::LazyItem> items = io::openItems(checkpoint);
  const auto isClose = [](float a, float b) {
    return !(std::abs(a - b) > 1e-3f * std::abs(a) + 1e-7f);
  };
  const auto startsWith = [&](const io::Item& item, size_t first, const Expr& parameter) {
    std::vector<float> values;
    parameter->val()->get(values);
    const auto* stored = reinterpret_cast<const float*>(item.data());
    return first + values.size() <= item.shape.elements<size_t>() &&
           std::equal(values.begin(), values.end(), stored + first, isClose);
  };
  const auto matches = [&](const io::LazyItem& flat) {
    if (flat.name != "exp_smoothing" && flat.name != "master_parameters") return false;
    const io::Item all = floatsOf(flat);
    size_t first = 0;
    return std::ranges::all_of(*graph.params(), [&](const Expr& parameter) {
      const auto frozen =
          std::ranges::find(items, "weft_value:" + parameter->name(), &io::LazyItem::name);
      if (frozen != items.end()) return startsWith(floatsOf(*frozen), 0, parameter);
      constexpr size_t kAlignment = 64;
      const size_t padded =
          (parameter->shape().elements<size_t>() + kAlignment - 1) / kAlignment * kAlignment;
      return startsWith(all, std::exchange(first, first + padded), parameter);
    });
  };
  return std::ranges::any_of(items, matches);
}

}  // namespace

void saveCheckpoint(const ModelFolder* folder, const ProtectedFiles& inputs, const System& system,
                    optim::Optimizer& optimizer, const TrainingState& state,
                    const ModelCopies& copies, Log& log) {
  if (!folder) {
    optimizer.save("");
    optimizer.smoothedParameters();
    return;
  }
  folder->replaceFiles([&](const fs::path& draft) {
    const std::string stem = draft / fs::path(system.options.get<std::string>("model")).filename();
    optimizer.save(stem + kOptimizerSuffix, state.toYaml());
    writeModels(draft, inputs, system, optimizer.smoothedParameters(), state.progress.updates,
                copies, log);
    Options saved = system.options;
    for (const auto& [name, values] : system.options.unconfirmed()) saved.set(name, values);
    // Read again, the default of a carried option would count as a choice.
    io::writeFile(stem + kConfigSuffix, emitOptions(saved, [&](const Flag& flag) {
                    return flag.role != Role::carried || saved.has(std::string(flag.name));
                  }));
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

void resume(const System& system, optim::Optimizer& optimizer, TrainingState& state) {
  const Options& options = system.options;
  const auto model = options.get<std::string>("model");
  const std::string checkpoint = model + kOptimizerSuffix;
  std::string notes;
  try {
    if (!options.get<bool>("no-optimizer-reload") && fileExists(checkpoint)) {
      const bool belongs = belongsToCheckpoint(*system.graph, checkpoint);
      notes = optimizer.resume(checkpoint);
      if (!belongs)
        throwError(
            "{} has been replaced since {} was saved, and resuming from that checkpoint would "
            "overwrite it",
            model, checkpoint);
    }
  } catch (const Error& error) {
    throwError("{}; --no-optimizer-reload goes on from the model alone", error.what());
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
