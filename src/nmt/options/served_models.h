// The server's option `models`, which names several models, each with options of its own.
#pragma once

#include <string>
#include <vector>

#include "options/yaml.h"

namespace weft::nmt {

/// The options of each model that a config lists. An entry is as on the command line, or a mapping
/// in which `model` is. A list of nothing but paths is one ensemble, as for `translate`.
std::vector<Settings> modelsInConfig(const YAML::Node& models, const std::string& file);

/// Likewise from the option's values. A path joins the ensemble of the one before, unless it has a
/// pair or follows an empty value. A value in braces has all the options of a model.
std::vector<Settings> modelsInOption(const std::vector<std::string>& values);

/// Whether one model may have that option for itself.
bool isOptionOfModel(const Flag& flag);

}  // namespace weft::nmt
