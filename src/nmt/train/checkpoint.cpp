#include "train/checkpoint.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <utility>

#include "options/yaml.h"
#include "store/adapter.h"
#include "store/tensors.h"
#include "system/settings.h"
#include "text/files.h"
#include "train/lora.h"

namespace weft::nmt {
namespace {

namespace fs = std::filesystem;

void writePage(const fs::path& draft, const fs::path& model, const TrainingState& state) {
  const std::string name = model.filename();
  io::writeFile(draft / (name + kPageSuffix), state.curves.page(name));
}

bool replacesModel(const TrainingState& state) {
  return state.validationKey == 0 || state.bestAt == state.progress.updates;
}

void writeModels(const fs::path& draft, const fs::path& model, const ProtectedFiles& inputs,
                 const System& system, const TrainingOptions& options,
                 const std::vector<io::Item>& parameters, const TrainingState& state,
                 const ModelCopies& copies, Log& log) {
  const bool isAdapter = options.checkpoints.isAdapter;
  StoredModel stored = system.origin;
  stored.settings = carriedSettings(handedOn(system.options, *system.framing));
  stored.vocabularies = system.record();
  const auto write = [&](const fs::path& file, bool isForDecoding) {
    const std::string place = draft / file.filename();
    if (isAdapter) {
      log.info("Saving the adapter to " + file.string());
      return saveAdapters(place, parameters, system, options, stored.settings);
    }
    log.info("Saving model weights and runtime parameters to " + file.string());
    saveModel(place, parameters, stored, system.options);
    if (isForDecoding)
      io::writeFile(place + kDecoderSuffix,
                    decoderConfig(stored.settings, file, system.files.pair()));
  };
  // The checkpoint matters more than a copy whose name is taken.
  const auto writeCopy = [&](const fs::path& file, bool isForDecoding) {
    try {
      isAdapter ? requireAdapterPlace(file, inputs) : inputs.requireSideFile(file);
    } catch (const Error& error) {
      return log.warn(error.what());
    }
    write(file, isForDecoding);
  };
  for (const std::string& metric : copies.bestBy) writeCopy(bestCopyOf(model, metric), true);
  if (copies.isNumbered)
    writeCopy(numberedCopyOf(model, std::to_string(state.progress.updates)), false);
  if (replacesModel(state)) write(model, true);
}

uint64_t checksumOfParameters(const std::vector<io::Item>& parameters) {
  uint64_t checksum = 0;
  for (const io::Item& item : parameters)
    checksum =
        seedOf(checksum, crc32_z(0, reinterpret_cast<const Bytef*>(item.data()), item.size()));
  return checksum;
}

/// Whether the graph's parameters are those of a checkpoint, or their averages. Marian may have
/// rounded one or the other to 16 bits.
bool belongsToCheckpoint(ExpressionGraph& graph, const std::string& checkpoint, bool isAdapter) {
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
      if (isAdapter && !parameter->trainable()) return true;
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

uint64_t yardstickIn(const std::string& progress) {
  TrainingState state;
  if (fileExists(progress)) state.read(readYamlText(progress), progress);
  return state.validationKey;
}

}  // namespace

void saveCheckpoint(const ModelFolder* folder, const ProtectedFiles& inputs, const System& system,
                    const TrainingOptions& options, optim::Optimizer& optimizer,
                    Quantizer& quantizer, TrainingState& state, const ModelCopies& copies,
                    Log& log) {
  std::vector<io::Item> parameters = optimizer.smoothedParameters();
  if (!folder) return optimizer.save("");
  quantizer.round(parameters);
  const bool mayDiffer = options.quantization.isOn() || state.validationKey != 0;
  if (replacesModel(state)) state.modelChecksum = mayDiffer ? checksumOfParameters(parameters) : 0;
  folder->replaceFiles([&](const fs::path& draft) {
    const fs::path model = folder->model();
    const std::string stem = draft / model.filename();
    optimizer.save(stem + kOptimizerSuffix, state.toYaml());
    writeModels(draft, model, inputs, system, options, parameters, state, copies, log);
    io::writeFile(stem + kConfigSuffix, trainingConfig(handedOn(system.options, *system.framing)));
    io::writeFile(stem + kProgressSuffix, state.toYaml());
    io::writeFile(stem + kCurvesSuffix, state.curves.toText());
    writePage(draft, model, state);
  });
}

void refreshCurves(const ModelFolder& folder, const TrainingState& state, Log& log) {
  try {
    folder.replaceFiles([&](const fs::path& draft) { writePage(draft, folder.model(), state); });
  } catch (const Error& error) {
    log.warn(error.what());
  }
}

void resume(const System& system, const CheckpointOptions& options, uint64_t validationKey,
            optim::Optimizer& optimizer, TrainingState& state, Log& log) {
  const std::string& model = options.model;
  const std::string checkpoint = model + kOptimizerSuffix;
  const std::string progress = model + kProgressSuffix;
  const bool hasCheckpoint = options.reloadsOptimizer && fileExists(checkpoint);
  // The best model so far is then the baseline, and the checkpoint may be far past its best.
  const bool startsOver =
      validationKey != 0 && (!hasCheckpoint || yardstickIn(progress) != validationKey);
  std::string notes;
  try {
    if (hasCheckpoint && !startsOver) {
      const bool belongs = belongsToCheckpoint(*system.graph, checkpoint, options.isAdapter);
      const uint64_t checksum = belongs ? 0 : checksumOfParameters(optimizer.smoothedParameters());
      notes = optimizer.resume(checkpoint);
      TrainingState saved;
      if (!belongs && !notes.empty()) saved.read(notes, checkpoint);
      if (saved.modelChecksum != checksum)
        throwError(
            "{} has been replaced since {} was saved, and resuming from that checkpoint would "
            "overwrite it",
            model, checkpoint);
    }
  } catch (const Error& error) {
    throwError("{}; --no-optimizer-reload goes on from the model alone", error.what());
  }
  // The checkpoint's own copy of the progress is from the same update as its parameters.
  if (fileExists(progress))
    notes.empty() ? state.read(readYamlText(progress), progress) : state.read(notes, checkpoint);
  if (startsOver) {
    log.info(fmt::format(
        "Earlier scores no longer apply, so {} is measured anew, and training goes on from it",
        model));
    state.metrics.clear();
    state.progress.stalled = 0;
    state.bestAt = state.progress.updates;
    state.schedule.warmupOrigin = state.progress.done(state.schedule.warmup.unit);
  }
  if (optimizer.steps() != state.progress.updates) optimizer.setSteps(state.progress.updates);
  if (const std::string file = model + kCurvesSuffix; fileExists(file))
    state.curves.read(readBytes(file));
  if (!options.restoresCorpus) {
    state.batchesInEpoch = state.sentencesInEpoch = 0;
    state.position = {};
  }
  if (options.resetsStalled) {
    state.progress.stalled = state.progress.mostStalled = 0;
    for (auto& [name, history] : state.metrics) history.stalled = 0;
  }
}

}  // namespace weft::nmt
