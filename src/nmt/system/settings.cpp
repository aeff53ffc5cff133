#include "system/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <regex>

#include "options/yaml.h"
#include "store/package.h"
#include "system/generation.h"

namespace weft::nmt {
namespace {

// Relative to `folder` if it lies in there, so that the folder can move; otherwise absolute.
std::string pathFrom(const std::filesystem::path& folder, const std::filesystem::path& file) {
  const std::filesystem::path whole =
      weakly_canonical(absolute(file).parent_path()) / file.filename();
  const std::filesystem::path relative = whole.lexically_relative(canonical(folder));
  return *relative.begin() == ".." ? whole : relative;
}

}  // namespace

Options withStoredArchitecture(const StoredModel& stored, Options options) {
  // Flags must not change what config.json leaves unsaid.
  for (const Flag& flag : allFlags()) {
    const std::string name(flag.name);
    if (flag.role == Role::architecture && stored.hasConfig() && options.has(name))
      options.set(name, Options(options.command()).getList<std::string>(name));
  }
  if (stored.hasConfig() || options.get<bool>("ignore-model-config")) return options;
  const std::string origin = stored.origin + ", special:model.yml";
  forEachEntry(parseMapping(stored.yaml, origin), origin,
               [&](const std::string& key, const YAML::Node& node) {
                 const Flag* flag = findFlag(options.command(), key);
                 if (flag && (flag->role == Role::architecture || flag->role == Role::lacking))
                   options.set(key, scalarsOf(key, node));
               });
  return options;
}

std::optional<std::string> architectureDifference(const Options& given, const Options& stored) {
  for (const Flag& flag : allFlags()) {
    const std::string name(flag.name);
    // The vocabularies have the last word on `dim-vocabs`.
    if (flag.role != Role::architecture || !given.has(name) || name == "dim-vocabs") continue;
    const auto asked = given.getList<std::string>(name);
    const auto own = stored.getList<std::string>(name);
    if (asked != own)
      return fmt::format("{} '{}' and not '{}'", name, fmt::join(own, " "), fmt::join(asked, " "));
  }
  return std::nullopt;
}

void inheritSettings(Options& options, const StoredModel& stored, const TextForm& form) {
  inheritCarried(options, stored.settings, stored.origin);
  if (form.isPrompted) {
    // Its generation config is for chat. Sampling, or a penalty on what the prompt has, would harm
    // a translation. Some scripts take several times as many of its tokens as English does.
    options.assume("beam-size", "1").assume("normalize", "1").assume("max-length-factor", "6");
    // It is slow, and a block's lines are written only when all of them are done.
    if (options.command() == Command::translate) options.assume("maxi-batch", "4");
    return;
  }
  const JsonConfig generation = generationOf(stored);
  const Settings chosen = settingsOfGeneration(generation, form);
  inheritAll(options, chosen, generation.origin);

  // Firefox's kind shows only in the file's name, so these have to be carried on.
  if (isFirefoxModel(stored.origin)) {
    options.inherit("beam-size", {"1"}).inherit("max-length-factor", {"2"});
    const std::string pair = std::filesystem::path(stored.origin).filename().string().substr(6, 5);
    if (std::regex_match(pair, std::regex(R"([a-z]{4}\.)")))
      options.inherit("source-lang", {pair.substr(0, 2)})
          .inherit("target-lang", {pair.substr(2, 2)});
  }
  // What has a least length summarizes: it reads a text whole, and its length is its own affair.
  if (chosen.contains("max-output-length") && chosen.contains("min-output-length"))
    options.assume("format", "raw").assume("max-length-factor", "100");
  if (chosen.contains("max-output-length")) {
    // A sentence's translation has to fit that length, and may be longer than its source.
    const size_t fitting = std::stoul(chosen.at("max-output-length")[0]) * 2 / 3;
    options.assume("max-length-break", std::to_string(std::clamp<size_t>(fitting, 64, 256)));
  }
  if (stored.hasConfig()) options.assume("beam-size", "4").assume("normalize", "1");
}

Options withBaseModel(Options options, const Options& base) {
  for (const auto& [name, values] : carriedSettings(base)) options.inherit(name, values);
  if (options.has("type")) return options;
  for (const Flag& flag : allFlags()) {
    const std::string name(flag.name);
    if (flag.role == Role::architecture && !options.has(name))
      options.set(name, base.getList<std::string>(name));
  }
  return options;
}

// Another limit would change the batches of the epoch under way.
Options withLimitOfRun(Options options, const std::string& config) {
  if (const auto limit = savedOption(config, "max-length"); limit && !options.has("max-length"))
    options.set("max-length", *limit);
  return options;
}

std::optional<std::string> savedOption(const std::string& config, const char* name) {
  if (!fileExists(config)) return std::nullopt;
  const YAML::Node saved = readMapping(config);
  return saved.IsMap() && saved[name] ? std::optional(saved[name].Scalar()) : std::nullopt;
}

std::vector<std::string> overruledSettings(const Options& member, const Options& first) {
  std::vector<std::string> names{"source-lang", "target-lang", "source-prefix"};
  std::erase_if(names, [&](const std::string& name) {
    return !member.isInherited(name) ||
           member.get<std::string>(name) == first.get<std::string>(name);
  });
  return names;
}

Options handedOn(Options options, const Framing& framing) {
  if (framing.dropsPrefix()) options.set("source-prefix", framing.prefix());
  return options;
}

Settings carriedSettings(const Options& options, bool hasLostItsKind) {
  const Options usual(options.command());
  Settings settings;
  for (const Flag& flag : allFlags()) {
    const std::string name(flag.name);
    if (flag.role != Role::carried || (flag.commands & bitOf(options.command())) == 0) continue;
    const auto value = options.get<std::string>(name);
    if (!value.empty() &&
        (options.has(name) || (hasLostItsKind && value != usual.get<std::string>(name))))
      settings[name] = {value};
  }
  return settings;
}

std::string architectureConfig(const Options& options, bool withDefaults) {
  return emitOptions(options, [&](const Flag& flag) {
    return flag.role == Role::architecture && (withDefaults || options.has(std::string(flag.name)));
  });
}

std::string trainingConfig(Options options) {
  for (const auto& [name, values] : options.unconfirmed()) options.set(name, values);
  // Read again, the default of a carried option would count as a choice.
  return emitOptions(options, [&](const Flag& flag) {
    return flag.role != Role::carried || options.has(std::string(flag.name));
  });
}

std::string decoderConfig(const Settings& carried, const std::string& model,
                          const std::vector<std::string>& vocabularies,
                          std::vector<std::string> shortlist) {
  const std::filesystem::path folder = std::filesystem::absolute(model).parent_path();
  Options decoding(Command::translate);
  decoding.set("models", std::filesystem::path(model).filename().string());
  decoding.set("vocabs", {pathFrom(folder, vocabularies[0]), pathFrom(folder, vocabularies[1])});
  if (!shortlist.empty()) {
    shortlist[0] = pathFrom(folder, shortlist[0]);
    decoding.set("shortlist", shortlist);
  }
  // Marian refuses a key that it lacks, which is right only where it would go wrong without.
  for (const char* name : {"beam-size", "normalize", "word-penalty", "max-length-factor",
                           "allow-unk", "source-prefix"}) {
    if (carried.contains(name)) decoding.set(name, carried.at(name));
  }
  // Marian's own defaults for these would translate one sentence at a time.
  for (const char* name : {"mini-batch", "maxi-batch", "maxi-batch-sort"})
    decoding.set(name, decoding.get<std::string>(name));
  return "relative-paths: true\n" + decoding.toYaml(false);
}

}  // namespace weft::nmt
