#include "store/package.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <map>

#include "options/flags.h"
#include "store/stored_model.h"
#include "text/byte_source.h"
#include "text/files.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<std::string>;
/// Options of `weft translate`.
using Settings = std::map<std::string, std::vector<std::string>>;

/// The files that match the first of the patterns that any does, compressed or not.
Paths matching(const fs::path& folder, std::initializer_list<std::string> patterns) {
  for (const std::string& pattern : patterns) {
    Paths found;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      const std::string name = unpackedName(entry.path().filename());
      const bool isUnpackedBeside = name != entry.path().filename() && fileExists(folder / name);
      if (!isUnpackedBeside && fnmatch(pattern.c_str(), name.c_str(), FNM_PERIOD) == 0)
        found.push_back(entry.path());
    }
    std::ranges::sort(found);
    if (!found.empty()) return found;
  }
  return {};
}

/// Nothing, unless the names leave no doubt.
Paths vocabulariesIn(const fs::path& folder) {
  const Paths source = matching(folder, {"srcvocab*.spm", "*.src.vocab", "*source.vocab.yml"});
  const Paths target = matching(folder, {"trgvocab*.spm", "*.trg.vocab", "*target.vocab.yml"});
  if (source.size() == 1 && target.size() == 1) return {source[0], target[0]};
  const Paths shared = matching(folder, {"*vocab*.yml", "*vocab*.json", "*vocab*.spm"});
  if (shared.size() == 1) return {shared[0], shared[0]};
  // Beside a vocabulary of another kind, these two only cut the text.
  const Paths pair{folder / "source.spm", folder / "target.spm"};
  return shared.empty() && std::ranges::all_of(pair, fileExists) ? pair : Paths();
}

/// The repository in Hugging Face's cache that the folder is a snapshot of, or nothing.
fs::path hubRepositoryOf(const fs::path& folder) {
  for (fs::path inner = fs::weakly_canonical(fs::absolute(folder)); inner.has_relative_path();
       inner = inner.parent_path()) {
    fs::path repository = inner.parent_path().parent_path();
    if (inner.parent_path().filename() == "snapshots" &&
        repository.filename().string().starts_with("models--"))
      return repository;
  }
  return {};
}

/// Whether the folder is an archive's or the hub's, and so must not lead to anything outside it.
bool isSealed(const fs::path& folder, const Unpacker& unpacker) {
  if (hubRepositoryOf(folder).empty()) return unpacker.hasUnpacked(folder);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (!belongsTo(entry.path(), folder))
      throwError("{} is a link that leads out of the downloaded model", entry.path().string());
  }
  return true;
}

// Batch sizes change no result, and a downloaded file must not choose where output goes.
Settings settingsOfConfig(const fs::path& file, bool isDownload) {
  Options config(Command::translate);
  config.set("relative-paths", true).loadConfig(file);
  Settings settings;
  for (const Flag& flag : allFlags()) {
    const std::string name(flag.name);
    const bool isWanted = flag.section == "Search" || flag.role == Role::architecture ||
                          name == "models" || name == "vocabs";
    if (isWanted && (flag.commands & kTranslate) != 0 && config.has(name))
      settings[name] = config.getList<std::string>(name);
  }
  // Paths are often those of the machine that trained it.
  for (const auto& [name, count] :
       {std::pair("models", SIZE_MAX), {"vocabs", 2}, {"shortlist", 1}}) {
    for (size_t i = 0; settings.contains(name) && i < std::min(count, settings[name].size()); ++i) {
      std::string& path = settings[name][i];
      const std::string here = file.parent_path() / fs::path(path).filename();
      if (isDownload && (path == "stdin" || !belongsTo(path, file.parent_path()))) path = here;
      if (isDownload && !belongsTo(path, file.parent_path()))
        throwError("{} names {}, which is outside the downloaded model", file.string(), path);
      for (const std::string& moved : {here, here + ".gz", here + ".zst"}) {
        if (!fileExists(path) && fileExists(moved)) path = moved;
      }
    }
  }
  return settings;
}

Settings settingsOfHuggingFace(const fs::path& folder) {
  Settings settings{{"models", {folder}},
                    {"beam-size", {"4"}},
                    {"normalize", {"1"}},
                    {"split-sentences", {"true"}}};
  const JsonConfig generation = JsonConfig::read(folder / "generation_config.json");
  settings["beam-size"] = {std::to_string(generation.count("num_beams", 4))};
  const std::string source =
      folder / (fileExists(folder / "spiece.model") ? "spiece.model" : "vocab.json");
  const std::string target = folder / "target_vocab.json";
  settings["vocabs"] = {source, fileExists(target) ? target : source};
  return settings;
}

Settings settingsOfFolder(const fs::path& folder, bool isDownload) {
  if (isHuggingFaceFolder(folder)) return settingsOfHuggingFace(folder);
  const Paths configs = matching(folder, {"decoder.yml", "model.npz.decoder.yml", "*decoder.yml"});
  Settings settings = configs.size() == 1 ? settingsOfConfig(configs[0], isDownload) : Settings();
  if (!settings.contains("models")) {
    const Paths models = matching(
        folder, {"model.npz", "model.bin", "model.*.alphas.bin", "model*.bin", "*.npz", "*.bin"});
    if (models.empty())
      throwError("{} holds no model: no .npz, .bin or config.json", folder.string());
    if (models.size() > 1)
      throwError("{} holds several models; name one: {}", folder.string(),
                 fmt::to_string(fmt::join(models, ", ")));
    settings["models"] = models;
  }
  if (!settings.contains("vocabs")) settings["vocabs"] = vocabulariesIn(folder);

  if (std::ranges::none_of(settings["models"], isFirefoxModel)) return settings;
  settings.insert(
      {{"beam-size", {"1"}}, {"max-length-factor", {"2"}}, {"split-sentences", {"true"}}});
  if (const Paths lists = matching(folder, {"lex.*.bin"}); lists.size() == 1)
    settings.emplace("shortlist", lists);
  return settings;
}

Settings settingsOfModel(const std::string& path, bool needsVocabularies, Unpacker& unpacker) {
  const fs::path plain = unpacker.plain(path);
  if (fs::is_directory(plain)) return settingsOfFolder(plain, isSealed(plain, unpacker));
  requireReadable(plain);
  const fs::path folder = fs::path(path).has_parent_path() ? fs::path(path).parent_path() : ".";
  const bool isDownload = isSealed(folder, unpacker);
  const bool isTransformers = plain.extension() == ".safetensors" ||
                              plain.filename() == "pytorch_model.bin" ||
                              plain.filename() == "config.json";
  if (isTransformers && isHuggingFaceFolder(folder)) return settingsOfHuggingFace(folder);
  Settings settings{{"models", {plain}}};
  if (!needsVocabularies) return settings;
  for (const fs::path& config : {fs::path(path + ".decoder.yml"), folder / "decoder.yml"}) {
    if (!settings.contains("vocabs") && fileExists(config))
      settings.insert(settingsOfConfig(config, isDownload).extract("vocabs"));
  }
  if (!settings.contains("vocabs")) settings["vocabs"] = vocabulariesIn(folder);
  return settings;
}

}  // namespace

Options resolveModels(Options options, Unpacker& unpacker) {
  const Command command = options.command();
  const std::string name = modelOption(command);
  Paths models;
  for (const std::string& path : options.getList<std::string>(name)) {
    Settings settings = settingsOfModel(path, !options.has("vocabs"), unpacker);
    if (options.getList<std::string>(name).size() > 1 && settings["models"].size() == 1)
      settings.erase("weights");
    if (command == Command::translate && options.has("ssplit-mode"))
      settings.erase("split-sentences");
    for (const auto& [key, values] : settings) {
      if (models.empty() && key != "models" && !values.empty() &&
          isSharedWithTranslate(command, key) && !options.has(key))
        options.set(key, values);
    }
    for (const std::string& model : settings["models"]) models.push_back(unpacker.plain(model));
  }
  if (models.empty()) throwError("option '{}' needs a model: a file, a folder or a zip", name);
  options.set(name, models);

  Paths vocabularies = options.getList<std::string>("vocabs");
  for (std::string& file : vocabularies) file = unpacker.plain(file);
  options.set("vocabs", vocabularies);
  if (Paths shortlist =
          findFlag(command, "shortlist") ? options.getList<std::string>("shortlist") : Paths();
      !shortlist.empty()) {
    shortlist[0] = unpacker.plain(shortlist[0]);
    options.set("shortlist", shortlist);
  }
  return options;
}

bool belongsTo(const std::string& file, const std::string& folder) {
  const fs::path own = folder.empty() ? "." : folder;
  const fs::path repository = hubRepositoryOf(own);
  return liesWithin(file, own) || (!repository.empty() && liesWithin(file, repository / "blobs"));
}

std::string segmenterBeside(const std::string& vocabulary, bool isSource) {
  const std::string name = isSource ? "source.spm" : "target.spm";
  // `weft convert` names them MODEL.source.vocab.yml, MODEL.source.spm and so on.
  std::string stem = vocabulary;
  for (const std::string_view suffix : {"vocab.yml", "source.", "target."}) {
    if (stem.ends_with(suffix)) stem.resize(stem.size() - suffix.size());
  }
  for (const std::string& file :
       {stem + name, (fs::path(vocabulary).parent_path() / name).string()}) {
    if (fileExists(file)) return file;
  }
  return {};
}

Paths tokenizerFilesBeside(const std::string& vocabulary) {
  Paths files;
  for (const char* name : {"tokenizer.json", "tokenizer_config.json", "special_tokens_map.json",
                           "added_tokens.json", "generation_config.json"})
    files.push_back(fs::path(vocabulary).parent_path() / name);
  std::erase_if(files, [&](const std::string& file) {
    return !fileExists(file) || !belongsTo(file, fs::path(vocabulary).parent_path());
  });
  return files;
}

}  // namespace weft::nmt
