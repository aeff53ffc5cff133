// Options as YAML, in config files and inside models.
#pragma once

#include <yaml-cpp/yaml.h>

#include <functional>
#include <string>
#include <vector>

#include "options/flags.h"

namespace weft::nmt {

/// A mapping, possibly empty, of at most a megabyte. Errors name `origin` and the line.
YAML::Node parseMapping(const std::string& text, const std::string& origin);
YAML::Node readMapping(const std::string& file);
std::string readYamlText(const std::string& file);

/// Calls `use` for each key, and puts `origin` and the line in front of the Errors it throws.
void forEachEntry(const YAML::Node& mapping, const std::string& origin,
                  const std::function<void(const std::string&, const YAML::Node&)>& use);
/// A scalar is a list of one, and null a list of none.
std::vector<std::string> scalarsOf(const std::string& key, const YAML::Node& node);

/// On one line, in braces.
std::string emitInline(const Settings& settings);
/// The options that `wanted` picks, sorted by name.
std::string emitOptions(const Options& options, const std::function<bool(const Flag&)>& wanted);

}  // namespace weft::nmt
