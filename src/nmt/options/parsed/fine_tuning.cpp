#include "options/parsed/fine_tuning.h"

#include "options/flags.h"
#include "options/parsed/adapter.h"
#include "text/files.h"

namespace weft::nmt {
namespace {

/// An empty value is one that the run has to work out.
Settings fineTuningDefaults(const Options& options) {
  Settings defaults{{"mini-batch", {"16"}},
                    {"disp-freq", {"10u"}},
                    {"disp-first", {"1"}},
                    {"cost-type", {"ce-mean-words"}},
                    {"valid-share", {"0.1"}},
                    {"valid-freq", {"1e,500u"}},
                    {"valid-metrics", {"chrf", "bleu", "ce-mean-words"}},
                    {"save-best-only", {"true"}}};
  if (options.getList<std::string>("valid-sets").empty())
    defaults.insert({{"early-stopping", {"3"}}, {"early-stopping-on", {"all"}}});
  if (!options.has("learn-rate"))
    defaults.insert({{"learn-rate", {}}, {"lr-warmup", {"20u"}}, {"lr-decay-inv-sqrt", {"1000u"}}});
  // An adapter starts from nothing whatever its base, and its checkpoints are small.
  if (LoraOptions(options).isOn()) {
    defaults["learn-rate"] = {"0.0005"};
    defaults["save-freq"] = {"500u"};
  } else {
    defaults["transformer-dropout"] = {};
  }
  // A Marian language model has one text, and translates nothing.
  if (const auto files = options.getList<std::string>("train-sets");
      files.size() == 2 && files[0] == files[1])
    defaults["valid-metrics"] = {"ce-mean-words"};
  return defaults;
}

}  // namespace

bool isFineTuning(const Options& options) {
  return !options.get<std::string>("pretrained-model").empty() &&
         (!options.has("type") || LoraOptions(options).isOn());
}

Options withFineTuningDefaults(Options options) {
  if (!isFineTuning(options)) return options;
  const std::string model = trainedModelOf(options);
  const bool isResumed =
      !options.get<bool>("no-reload") && fileExists(model) && fileExists(model + ".yml");
  Options saved(Command::train);
  if (isResumed) saved.set("model", model).loadSavedConfig(model + ".yml");
  for (auto& [name, values] : fineTuningDefaults(options)) {
    if (isResumed) values = saved.getList<std::string>(name);
    if (!options.has(name) && !values.empty()) options.set(name, values);
  }
  return options;
}

}  // namespace weft::nmt
