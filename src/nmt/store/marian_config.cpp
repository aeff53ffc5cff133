#include "store/marian_config.h"

#include <algorithm>

#include "options/yaml.h"
#include "store/package.h"
#include "text/files.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

/// Finds the files of a config that may have been written for another place.
class ConfigPaths {
 public:
  ConfigPaths(std::filesystem::path file, const YAML::Node& config, bool isDownload)
      : file_(std::move(file)),
        folder_(file_.has_parent_path() ? file_.parent_path() : "."),
        isDownload_(isDownload) {
    if (config["models"] && !scalarsOf("models", config["models"]).empty())
      home_ = std::filesystem::path(scalarsOf("models", config["models"])[0]).parent_path();
  }

  std::string find(const std::filesystem::path& path) const {
    const std::filesystem::path here = folder_ / path.filename();
    // A copy of the folder must not lead back to the original.
    const bool hasMoved = path.is_absolute() && path.parent_path() == home_;
    std::vector<std::filesystem::path> places{hasMoved ? here : folder_ / path, folder_ / path,
                                              here};
    // Marian's trainer writes the paths that it was given, which start where it was run.
    std::filesystem::path origin = folder_;
    for ([[maybe_unused]] const auto& step : home_.lexically_normal()) origin /= "..";
    if (std::error_code ignored;
        home_.is_relative() && equivalent(origin / home_, folder_, ignored))
      places.push_back(origin / path);

    for (const std::filesystem::path& place : places) {
      for (const char* suffix : {"", ".gz", ".zst"}) {
        std::string found = place.string() + suffix;
        if (fileExists(found) && (!isDownload_ || belongsTo(found, folder_))) return found;
      }
    }
    if (!isDownload_) return folder_ / path;
    if (!belongsTo(here, folder_))
      throwError("{} names {}, which is outside the downloaded model", file_.string(),
                 here.string());
    return here;
  }

 private:
  std::filesystem::path file_, folder_;
  /// The model's folder, as the config has it.
  std::filesystem::path home_;
  bool isDownload_;
};

}  // namespace

// Batch sizes change no result, and a downloaded file must not choose where output goes.
Settings settingsOfConfig(const std::filesystem::path& file, bool isDownload) {
  Options config(Command::translate);
  config.loadConfig(file);
  Settings settings;
  const std::vector<std::string_view> switches = splitAt(kPrecisionSwitches, ' ');
  for (const Flag& flag : allFlags()) {
    const std::string name(flag.name);
    const bool isWanted = flag.section == Section::search || flag.role == Role::architecture ||
                          name == "models" || name == "vocabs" || name == "gemm-precision" ||
                          std::ranges::count(switches, name) > 0;
    if (isWanted && (flag.commands & kTranslate) != 0 && config.has(name))
      settings[name] = config.getList<std::string>(name);
  }

  const YAML::Node written = readMapping(file);
  if (!written.IsMap()) return settings;
  const ConfigPaths paths(file, written, isDownload);
  for (const auto& [name, count] :
       {std::pair("models", SIZE_MAX), {"vocabs", 2}, {"shortlist", 1}}) {
    if (!written[name]) continue;
    std::vector<std::string>& values = settings[name] = scalarsOf(name, written[name]);
    for (size_t i = 0; i < std::min(count, values.size()); ++i) {
      if (!values[i].empty() && values[i] != "none" && values[i] != "false")
        values[i] = paths.find(values[i]);
    }
  }
  return settings;
}

std::vector<std::string> modelsNamedIn(const std::filesystem::path& file) try {
  const YAML::Node config = readMapping(file);
  if (!config.IsMap() || !config["models"]) return {};
  std::vector<std::string> names = scalarsOf("models", config["models"]);
  for (std::string& name : names) name = std::filesystem::path(name).filename();
  return names;
} catch (const Error&) {
  return {};
}

}  // namespace weft::nmt
