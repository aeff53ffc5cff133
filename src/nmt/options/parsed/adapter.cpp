#include "options/parsed/adapter.h"

#include <filesystem>

#include "options/flags.h"
#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt {

std::string adapterOf(const Options& options) {
  return findFlag(options.command(), "adapter") ? options.get<std::string>("adapter") : "";
}

LoraOptions::LoraOptions(const Options& options)
    : rank(options.get<int>("lora-rank")),
      alpha(options.get<float>("lora-alpha")),
      dropout(options.get<float>("lora-dropout")) {
  for (const std::string& entry : options.getList<std::string>("lora-targets")) {
    for (const std::string_view target : splitAt(entry, ',')) targets.emplace_back(target);
  }
  if (!isOn() && (alpha != 0 || dropout != 0 || !targets.empty()))
    throwError("options 'lora-alpha', 'lora-dropout' and 'lora-targets' need a 'lora-rank'");
  if (targets == std::vector<std::string>{"all-linear"}) targets.clear();
  if (alpha == 0) alpha = 2 * static_cast<float>(rank);
}

std::string trainedModelOf(const Options& options) {
  namespace fs = std::filesystem;
  fs::path model = options.get<std::string>("model");
  if (!model.has_filename()) model = model.parent_path();
  if (model.filename() == "." || model.filename() == "..") model = fs::weakly_canonical(model);
  return model;
}

}  // namespace weft::nmt
