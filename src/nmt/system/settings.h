// The settings that a model brings with it, and hands on to what is made of it.
//
// Flags outrank the folder's config, which outranks what the model carries, which outranks the
// defaults of its kind.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "arch/architecture.h"
#include "tokens/framing.h"

namespace weft::nmt {

/// With the architecture that a Marian file stores, unless the options say `ignore-model-config`.
Options withStoredArchitecture(const StoredModel& stored, Options options);
/// The first option of the architecture that is `given` with another value than the `stored` one.
std::optional<std::string> architectureDifference(const Options& given, const Options& stored);
/// Gives the options what the model carries, and then the defaults of its kind.
void inheritSettings(Options& options, const StoredModel& stored, const TextForm& form);
/// For a new model that starts from one with the options `base`: with what that carries, and unless
/// they name a `type`, with the architecture that they leave unsaid.
Options withBaseModel(Options options, const Options& base);
/// With the length limit of the run that has left that config, unless they have one.
Options withLimitOfRun(Options options, const std::string& config);
/// What a run's saved config has for an option, if there is such a config.
std::optional<std::string> savedOption(const std::string& config, const char* name);
/// The languages and prefixes that a later member of an ensemble brings in vain.
std::vector<std::string> overruledSettings(const Options& member, const Options& first);

/// The options for what is made of a model, which lack a prefix that the framing has dropped.
Options handedOn(Options options, const Framing& framing);
/// What the user or a base model has chosen. With `hasLostItsKind`, the defaults of that kind too.
Settings carriedSettings(const Options& options, bool hasLostItsKind = false);

/// The text of special:model.yml.
std::string architectureConfig(const Options& options, bool withDefaults = true);
/// The text of MODEL.yml, which gives a resumed run these options again.
std::string trainingConfig(Options options);
/// The text of MODEL.decoder.yml, which Marian reads too.
std::string decoderConfig(const Settings& carried, const std::string& model,
                          const std::vector<std::string>& vocabularies,
                          std::vector<std::string> shortlist = {});

}  // namespace weft::nmt
