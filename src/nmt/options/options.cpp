#include "weft/nmt/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <limits>
#include <span>
#include <type_traits>

#include "options/presets.h"
#include "options/served_models.h"
#include "options/values.h"
#include "options/yaml.h"
#include "text/file_kinds.h"
#include "text/files.h"
#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

template <class T>
T convert(const std::string& name, const std::string& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    return value;
  } else if constexpr (std::is_same_v<T, bool>) {
    if (value != "true" && value != "false") throwError("option '{}' is not a boolean", name);
    return value == "true";
  } else {
    const std::optional<double> number = parseNumber(value);
    if (!number || *number < static_cast<double>(std::numeric_limits<T>::lowest()) ||
        *number >= static_cast<double>(std::numeric_limits<T>::max()) ||
        (std::is_integral_v<T> && *number != std::floor(*number))) {
      throwError("option '{}' is '{}', which the type asked for cannot hold", name, value);
    }
    return static_cast<T>(*number);
  }
}

std::string resolve(const std::filesystem::path& folder, const std::string& path) {
  if (path.empty() || path == "stdin" || path == "stdout") return path;
  return folder / path;
}

using Words = std::vector<std::string_view>;

/// What options of one rank say, themselves or through a preset that they name.
std::optional<Words> valuesIn(const std::map<std::string, std::vector<std::string>>& rank,
                              const std::string& name) {
  if (const auto own = rank.find(name); own != rank.end())
    return Words(own->second.begin(), own->second.end());
  Words presets;
  if (const auto task = rank.find("task"); task != rank.end())
    presets.assign(task->second.rbegin(), task->second.rend());
  if (const auto deep = rank.find("best-deep"); deep != rank.end() && deep->second[0] == "true")
    presets.emplace_back("best-deep");
  for (const std::string_view preset : presets) {
    if (const auto value = presetValue(preset, name); value && !preset.empty())
      return splitAt(*value, ' ');
  }
  return std::nullopt;
}

/// An annotation may be a field of TSV, and a script a shell command.
bool namesNoFile(const std::string& option, const std::string& value,
                 const std::filesystem::path& folder) {
  if (option == "valid-script-path")
    return value.find(' ') != std::string::npos && !fileExists(folder / value);
  return (option == "data-weighting" || option == "guided-alignment") &&
         (value == "none" || parseNumber(value));
}

void resolvePaths(Command command, const std::filesystem::path& folder, Settings& entries) {
  for (auto& [name, values] : entries) {
    if (requireFlag(command, name).domain.kind != Kind::path) continue;
    // Numbers follow a shortlist's path.
    for (std::string& path : std::span(values).first(
             name == "shortlist" ? std::min<size_t>(values.size(), 1) : values.size()))
      path = namesNoFile(name, path, folder) ? path : resolve(folder, path);
  }
}

}  // namespace

std::string version() { return WEFT_VERSION; }

Options& Options::set(const std::string& name, const std::vector<std::string>& values) {
  std::vector<std::string> checked = checkedValues(requireFlag(command_, name), values);
  set_[name] = std::move(checked);
  return *this;
}

Options& Options::set(const std::string& name, std::initializer_list<std::string> values) {
  return set(name, std::vector<std::string>(values));
}

Options& Options::set(const std::string& name, const std::string& value) {
  return set(name, std::vector<std::string>{value});
}

Options& Options::set(const std::string& name, double value) {
  return set(name, fmt::to_string(value));
}

// Marian's iris example asks for the optimizer "Adam".
void Options::setAsMarian(const std::string& name, const std::string& value) {
  set(name, name == "optimizer" ? lowerCase(value) : value);
}

void Options::setAsMarian(const std::string& name, const std::vector<float>& values) {
  std::vector<std::string> words;
  words.reserve(values.size());
  for (const float value : values) words.push_back(fmt::to_string(value));
  set(name, words);
}

Options& Options::loadConfig(const std::string& file) {
  requireKind(file, FileRole::config);
  Settings entries;
  const YAML::Node mapping = readMapping(file);
  const bool isOfTranslate = (bitOf(command_) & (kTrain | kDistil | kTranslate)) == 0 &&
                             mapping.IsMap() && mapping["models"];
  forEachEntry(mapping, file, [&](std::string key, const YAML::Node& node) {
    if (command_ == Command::serve && key == "models") return;
    if (isOfTranslate && key == "models") {
      key = modelOption(command_);
    } else if (isOfTranslate && findFlag(Command::translate, key) &&
               !isSharedWithTranslate(command_, key) &&
               !(command_ == Command::serve && findFlag(command_, key))) {
      return;
    }
    if (key == "version") return;  // of the program that wrote the file
    if (key == "config") throwError("a config file cannot name others; give them all after -c");
    entries[key] = checkedValues(requireFlag(command_, key), scalarsOf(key, node));
  });

  const auto own = entries.extract("relative-paths");
  const bool relative = own ? own.mapped()[0] == "true" : get<bool>("relative-paths");
  const std::filesystem::path folder = relative ? std::filesystem::path(file).parent_path() : "";
  resolvePaths(command_, folder, entries);
  if (command_ == Command::serve && isOfTranslate) {
    std::vector<std::string>& models = entries["models"];
    for (Settings& model : modelsInConfig(mapping["models"], file)) {
      resolvePaths(command_, folder, model);
      models.push_back(emitInline(model));
    }
  }
  for (auto& [name, values] : entries) configured_[name] = std::move(values);
  return *this;
}

Options& Options::loadSavedConfig(const std::string& file) {
  Options saved = *this;
  saved.configured_.clear();
  saved.loadConfig(file).configured_.erase("model");
  // The threads of an earlier run on the CPU would outrank the GPUs that this one asks for.
  if (set_.contains("devices")) saved.configured_.erase("cpu-threads");
  const bool createsVocabularies = !fileExists(get<std::string>("model"));
  for (auto& [name, values] : saved.configured_) {
    const Flag& flag = requireFlag(command_, name);
    // Marian and release 0.1 write the defaults too, which the model must not come to carry.
    if (flag.role == Role::carried && values == Options(command_).getList<std::string>(name))
      continue;
    const Use use = flag.domain.use;
    const bool isWithheld =
        (use != Use::none && use != Use::reads) || name == "tempdir" ||
        (name == "vocabs" && createsVocabularies && !std::ranges::all_of(values, fileExists));
    const bool isEmpty = std::ranges::all_of(values, &std::string::empty);
    (isWithheld && !isEmpty ? withheld_ : configured_)[name] = std::move(values);
  }

  return *this;
}

std::map<std::string, std::vector<std::string>> Options::unconfirmed() const {
  auto entries = withheld_;
  std::erase_if(entries, [&](const auto& entry) { return has(entry.first); });
  return entries;
}

Options& Options::inherit(const std::string& name, const std::vector<std::string>& values) {
  if (isSharedWithTranslate(command_, name))
    inherited_.emplace(name, checkedValues(requireFlag(command_, name), values));
  return *this;
}

Options& Options::assume(const std::string& name, const std::string& value) {
  if (isSharedWithTranslate(command_, name))
    assumed_.emplace(name, checkedValues(requireFlag(command_, name), {value}));
  return *this;
}

bool Options::isInherited(const std::string& name) const {
  return inherited_.contains(name) && !valuesIn(set_, name) && !valuesIn(configured_, name);
}

bool Options::has(const std::string& name) const {
  requireFlag(command_, name);
  return valuesIn(set_, name) || valuesIn(configured_, name) || inherited_.contains(name);
}

template <class T>
std::vector<T> Options::getList(const std::string& name) const {
  std::optional<Words> words = valuesIn(set_, name);
  for (const auto* rank : {&configured_, &inherited_, &assumed_}) {
    if (!words) words = valuesIn(*rank, name);
  }
  if (!words) words = splitAt(requireFlag(command_, name).fallback, ' ');
  std::vector<T> values;
  for (const std::string_view word : *words) values.push_back(convert<T>(name, std::string(word)));
  return values;
}

template <class T>
T Options::get(const std::string& name) const {
  if (requireFlag(command_, name).domain.list) throwError("option '{}' is a list", name);
  const std::vector<T> values = getList<T>(name);
  return values.empty() ? T() : values.front();
}

std::string Options::toYaml(bool withDefaults) const {
  // Those of a student depend on its text, and the table's would outrank them when read again.
  if (command_ == Command::distil) withDefaults = false;
  return emitOptions(*this,
                     [&](const Flag& flag) { return withDefaults || has(std::string(flag.name)); });
}

template bool Options::get(const std::string&) const;
template int Options::get(const std::string&) const;
template size_t Options::get(const std::string&) const;
template float Options::get(const std::string&) const;
template std::string Options::get(const std::string&) const;
template std::vector<bool> Options::getList(const std::string&) const;
template std::vector<int> Options::getList(const std::string&) const;
template std::vector<size_t> Options::getList(const std::string&) const;
template std::vector<float> Options::getList(const std::string&) const;
template std::vector<std::string> Options::getList(const std::string&) const;

}  // namespace weft::nmt
