#include "store/stored_model.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <set>

#include "options/yaml.h"
#include "store/compact_weights.h"
#include "store/torch_file.h"
#include "text/file_kinds.h"
#include "text/files.h"

namespace weft::nmt {
namespace {

namespace fs = std::filesystem;

constexpr const char* kYamlItem = "special:model.yml";
constexpr const char* kConfigItem = "special:config.json";
constexpr const char* kGenerationItem = "special:generation_config.json";
constexpr const char* kSettingsItem = "special:settings.json";
// weft's own keys. A table may have more or fewer rows than its vocabulary has tokens.
constexpr const char* kVocabularySizes = "vocabulary-sizes";
constexpr const char* kVocabularyChecksums = "vocabulary-checksums";

std::set<std::string> weightFilesIn(const fs::path& folder) {
  for (const std::string name :
       {"model.safetensors", "pytorch_model.bin", kCompactWeights, kFourBitWeights}) {
    if (fileExists(folder / name)) return {folder / name};
    std::set<std::string> files;
    using Shards = std::map<std::string, std::string>;
    for (const auto& [tensor, shard] :
         JsonConfig::read(folder / (name + ".index.json")).value<Shards>("weight_map", Shards()))
      files.insert(folder / fs::path(shard).filename());
    if (!files.empty()) return files;
  }
  refuseForeignModelIn(folder);
  throwError("{} has neither model.safetensors nor pytorch_model.bin", folder.string());
}

void readFolder(StoredModel& model) {
  const std::set<std::string> files = weightFilesIn(model.origin);
  model.config = JsonConfig::read(fs::path(model.origin) / "config.json");
  model.config.value<std::string>("model_type");
  model.generation = JsonConfig::read(fs::path(model.origin) / "generation_config.json");
  model.settings = model.config.value<Settings>(kSettingsKey, Settings());
  model.config.json.erase(kSettingsKey);
  for (const std::string& file : files) {
    requireReadable(file);
    requireKind(file, FileRole::model);
    std::vector<io::LazyItem> items =
        file.ends_with(".safetensors") ? io::openItems(file) : openTorchFile(file);
    if (std::string own = expandCompact(items, file); !own.empty()) model.arithmetic = own;
    for (io::LazyItem& item : items) {
      if (isFloat(item.type)) model.tensors.push_back(std::move(item));
    }
  }
}

void readFile(StoredModel& model) {
  const std::string& file = model.origin;
  requireReadable(file);
  requireKind(file, FileRole::model);
  std::vector<io::LazyItem> items = io::openItems(file);
  model.arithmetic = expandCompact(items, file);
  for (const io::LazyItem& item : items) {
    const auto text = [&] {
      const io::Item own = item.read();
      return std::string(own.data(), strnlen(own.data(), own.size()));
    };
    if (item.name == kYamlItem) model.yaml = text();
    if (item.name == kConfigItem) model.config = JsonConfig::parse(text(), file);
    if (item.name == kGenerationItem) model.generation = JsonConfig::parse(text(), file);
    if (item.name == kSettingsItem)
      model.settings = JsonConfig::parse(text(), file).value<Settings>(kSettingsKey);
    if (item.name.starts_with("special:") || item.name.ends_with("_QuantMultA")) continue;
    if (!isFloat(item.type) && !(isIntgemm(item.type) && item.shape.size() == 2))
      throwError("{}: {} is {}, which is no type for a parameter", file, item.name, item.type);
    model.tensors.push_back(item);
    // Marian keeps the output layer of its own 8-bit files in float32, which 16 bits come close to.
    if (isIntgemm(item.type))
      model.arithmetic = item.type == Type::intgemm8 && isFirefoxModel(file) ? "int8" : "int16";
  }
  VocabularyRecord& record = model.vocabularies;
  forEachEntry(parseMapping(model.yaml, file), file,
               [&](const std::string& key, const YAML::Node& node) {
                 if (key == kVocabularySizes) record.sizes = node.as<std::vector<size_t>>();
                 if (key == kVocabularyChecksums)
                   record.checksums = node.as<std::vector<uint32_t>>();
               });
}

}  // namespace

StoredModel StoredModel::open(const std::string& path) {
  StoredModel model{path, isHuggingFaceFolder(path)};
  model.isFolder ? readFolder(model) : readFile(model);
  return model;
}

void StoredModel::save(const std::string& file, std::vector<io::Item> items) const {
  std::string text = yaml + "version: weft " + version();
  if (!vocabularies.sizes.empty())
    text += fmt::format("\n{}: [{}]", kVocabularySizes, fmt::join(vocabularies.sizes, ", "));
  if (!vocabularies.checksums.empty())
    text +=
        fmt::format("\n{}: [{}]", kVocabularyChecksums, fmt::join(vocabularies.checksums, ", "));
  io::addMetaToItems(text, kYamlItem, items);
  if (hasConfig()) io::addMetaToItems(config.json.dump(), kConfigItem, items);
  if (!generation.json.empty()) io::addMetaToItems(generation.json.dump(), kGenerationItem, items);
  if (!settings.empty())
    io::addMetaToItems(Json{{kSettingsKey, settings}}.dump(), kSettingsItem, items);
  io::saveItems(file, items);
}

const io::LazyItem* StoredModel::find(std::initializer_list<std::string> names) const {
  for (const std::string& name : names) {
    const auto found = std::ranges::find(tensors, name, &io::LazyItem::name);
    if (found != tensors.end()) return &*found;
  }
  return nullptr;
}

const io::LazyItem& StoredModel::tensor(std::initializer_list<std::string> names) const {
  const io::LazyItem* found = find(names);
  if (!found) throwError("{}: the weights lack {}", origin, *names.begin());
  return *found;
}

bool isHuggingFaceFolder(const std::string& folder) {
  return fileExists(fs::path(folder) / "config.json");
}

bool isFirefoxModel(const std::string& file) {
  const std::string name = fs::path(file).filename();
  return fnmatch("model.*.intgemm*.bin*", name.c_str(), 0) == 0 ||
         name.starts_with("model.intgemm.alphas.bin");
}

void requireModelPath(const std::string& file) {
  if (!io::isNpz(file) && !io::isBin(file))
    throwError("{}: a model's name ends in .npz or .bin", file);
  // The link may have come with a download.
  if (const std::string target = io::linkTarget(file);
      io::isNpz(file) ? !io::isNpz(target) : !io::isBin(target))
    throwError("cannot write {}: it is a link to {}, which is no such model", file, target);
  io::requireReplaceable(file);
}

}  // namespace weft::nmt
