#include "options/served_models.h"

#include <regex>

#include "options/values.h"
#include "text/files.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

/// `en-de=PATH`, or a path alone.
Settings settingsOfEntry(const std::string& entry) {
  constexpr size_t kLongestPair = 64;
  const size_t equals = entry.find('=');
  const std::string pair = entry.substr(0, equals);
  if (equals == std::string::npos || equals > kLongestPair || pair.find('/') != std::string::npos ||
      fileExists(entry))
    return {{"models", {entry}}};
  // A script or a region has a capital or a digit, and so starts no language.
  static const std::string kCode = "([a-z]{2,3}(?:-[A-Z0-9][A-Za-z0-9]*|_[A-Za-z0-9]+)*)";
  static const std::regex kPair(kCode + '-' + kCode);
  std::smatch codes;
  if (!std::regex_match(pair, codes, kPair))
    throwError("'{}' is no pair of languages; write it like en-de or pt-BR-en", pair);
  if (equals + 1 == entry.size()) throwError("'{}' names no model", entry);
  return {{"models", {entry.substr(equals + 1)}},
          {"source-lang", {codes.str(1)}},
          {"target-lang", {codes.str(2)}}};
}

Settings settingsOfMapping(const YAML::Node& mapping, const std::string& origin) {
  Settings settings;
  forEachEntry(mapping, origin, [&](const std::string& key, const YAML::Node& node) {
    Settings own;
    if (key == "model" || key == "models") {
      const std::vector<Settings> models = modelsInOption(scalarsOf(key, node));
      if (models.size() != 1) throwError("'{}' takes one model, or one ensemble", key);
      own = models[0];
    } else {
      const Flag& flag = requireFlag(Command::serve, key);
      if (!isOptionOfModel(flag)) throwError("option '{}' is for the whole server", key);
      own[key] = checkedValues(flag, scalarsOf(key, node));
    }
    settings.merge(own);
    if (!own.empty()) throwError("'{}' is given twice", own.begin()->first);
  });
  if (!settings.contains("models"))
    throwError("{}:{}: this entry of 'models' lacks its 'model'", origin, mapping.Mark().line + 1);
  return settings;
}

}  // namespace

bool isOptionOfModel(const Flag& flag) {
  if (flag.name == "languages") return true;
  return findFlag(Command::translate, flag.name) && flag.name != "config" &&
         flag.name != "relative-paths" && flag.name != "log" && flag.name != "log-level" &&
         !flag.name.starts_with("quiet");
}

std::vector<Settings> modelsInOption(const std::vector<std::string>& values) {
  std::vector<Settings> models;
  bool mayJoin = false;
  for (const std::string& value : values) {
    if (value.empty()) {
      mayJoin = false;
    } else if (value.starts_with('{')) {
      const std::string origin = "option 'models'";
      models.push_back(settingsOfMapping(parseMapping(value, origin), origin));
      mayJoin = false;
    } else if (Settings own = settingsOfEntry(value); mayJoin && own.size() == 1) {
      models.back()["models"].push_back(value);
    } else {
      models.push_back(std::move(own));
      mayJoin = true;
    }
  }
  return models;
}

std::vector<Settings> modelsInConfig(const YAML::Node& models, const std::string& file) {
  const auto refuse = [&](const YAML::Node& node, const char* cause) {
    throwError("{}:{}: {}", file, node.Mark().line + 1, cause);
  };
  constexpr const char* kForm = "'models' takes a list, in which each entry starts with a dash";
  if (models.IsMap()) refuse(models, kForm);
  std::vector<Settings> each;
  std::vector<std::string> paths;
  const auto add = [&](const YAML::Node& entry) {
    if (entry.IsMap()) return each.push_back(settingsOfMapping(entry, file));
    if (!entry.IsScalar()) refuse(entry, kForm);
    try {
      for (const Settings& own : modelsInOption({entry.Scalar()})) {
        if (each.emplace_back(own).size() == 1) paths.push_back(entry.Scalar());
      }
    } catch (const Error& error) {
      refuse(entry, error.what());
    }
  };
  if (models.IsScalar()) add(models);
  for (const YAML::Node& entry : models) add(entry);
  return paths.size() == each.size() ? modelsInOption(paths) : each;
}

}  // namespace weft::nmt
