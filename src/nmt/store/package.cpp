#include "store/package.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <regex>

#include "options/flags.h"
#include "options/parsed/adapter.h"
#include "store/hub_cache.h"
#include "store/marian_config.h"
#include "store/stored_model.h"
#include "text/byte_source.h"
#include "text/file_kinds.h"
#include "text/files.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<std::string>;

/// Of a folder's configs for decoding, the usual names first.
const std::initializer_list<const char*> kConfigPatterns{
    "decoder.yml", "model.npz.decoder.yml", "*decoder.yml", "config.intgemm8bitalpha.yml",
    "config*.yml"};

/// The files that match the first of the patterns that any does, compressed or not.
Paths matching(const fs::path& folder, std::initializer_list<const char*> patterns) {
  for (const char* pattern : patterns) {
    Paths found;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      const std::string name = unpackedName(entry.path().filename());
      const bool isUnpackedBeside = name != entry.path().filename() && fileExists(folder / name);
      if (!isUnpackedBeside && fnmatch(pattern, name.c_str(), FNM_PERIOD) == 0)
        found.push_back(entry.path());
    }
    std::ranges::sort(found);
    if (!found.empty()) return found;
  }
  return {};
}

/// Nothing, unless the names leave no doubt.
Paths vocabulariesIn(const fs::path& folder) {
  const Paths source =
      matching(folder, {"srcvocab*.spm", "*.src.vocab", "*source.vocab.yml", "*.src.spm"});
  const Paths target =
      matching(folder, {"trgvocab*.spm", "*.trg.vocab", "*target.vocab.yml", "*.trg.spm"});
  if (source.size() == 1 && target.size() == 1) return {source[0], target[0]};
  const Paths shared =
      matching(folder, {"*vocab*.yml", "*vocab*.json", "*vocab*.spm", "model.*-*.spm"});
  if (shared.size() == 1) return {shared[0], shared[0]};
  // Beside a vocabulary of another kind, these two only cut the text.
  Paths pair = matching(folder, {"source.spm"});
  std::ranges::copy(matching(folder, {"target.spm"}), std::back_inserter(pair));
  return shared.empty() && pair.size() == 2 ? pair : Paths();
}

Paths vocabulariesOfHuggingFace(const fs::path& folder) {
  const bool isMarian = !matching(folder, {"source.spm"}).empty();
  for (const std::string name : {isMarian ? "vocab.json" : "tokenizer.json", "spiece.model",
                                 "vocab.json", "sentencepiece.bpe.model"}) {
    if (!fileExists(folder / name)) continue;
    const fs::path target = folder / ("target_" + name);
    return {folder / name, fileExists(target) ? target : folder / name};
  }
  return {};
}

fs::path folderOf(const fs::path& file) {
  return file.has_parent_path() ? file.parent_path() : ".";
}

/// Those of all the patterns.
Paths configsIn(const fs::path& folder) {
  Paths configs;
  for (const char* pattern : kConfigPatterns) {
    for (const std::string& file : matching(folder, {pattern})) {
      if (std::ranges::count(configs, file) == 0) configs.push_back(file);
    }
  }
  return configs;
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

/// Adds what the folder has of the files that the settings leave out.
Settings completed(Settings settings, const fs::path& folder, bool needsVocabularies) {
  if (needsVocabularies && !matching(folder, {"source.bpe"}).empty() &&
      matching(folder, {"source.spm"}).empty()) {
    throwError(
        "{} is a release for Moses and BPE, which weft does not apply to text; take one with "
        "SentencePiece, or name the vocabularies with --vocabs and give text that its "
        "preprocess.sh has cut",
        folder.string());
  }
  if (needsVocabularies && !settings.contains("vocabs"))
    settings["vocabs"] = vocabulariesIn(folder);
  if (const Paths lists = matching(folder, {"lex.*.bin"});
      lists.size() == 1 && std::ranges::any_of(settings["models"], isFirefoxModel))
    settings.emplace("shortlist", lists);
  return settings;
}

Settings settingsOfFile(const fs::path& model, bool isDownload, bool needsVocabularies) {
  const fs::path folder = folderOf(model);
  const Paths names{unpackedName(model.filename())};
  Paths configs{model.string() + ".decoder.yml"};
  if (!fileExists(configs[0])) configs = {unpackedName(model) + ".decoder.yml"};
  if (!fileExists(configs[0])) {
    configs = configsIn(folder);
    std::erase_if(configs, [&](const std::string& file) { return modelsNamedIn(file) != names; });
  }
  Settings settings = configs.empty() ? Settings() : settingsOfConfig(configs[0], isDownload);
  settings["models"] = {model};
  // A copy from the same run, or another model of the folder, is likely to share the vocabularies.
  static const std::regex kIteration(R"(\.iter\d+\.)");
  for (const fs::path& other :
       {folder / (std::regex_replace(names[0], kIteration, ".") + ".decoder.yml"),
        folder / "decoder.yml"}) {
    if (needsVocabularies && !settings.contains("vocabs") && fileExists(other))
      settings.insert(settingsOfConfig(other, isDownload).extract("vocabs"));
  }
  return completed(std::move(settings), folder, needsVocabularies);
}

Settings settingsOfFolder(const fs::path& folder, bool isDownload, bool needsVocabularies) {
  if (isHuggingFaceFolder(folder))
    return {{"models", {folder}}, {"vocabs", vocabulariesOfHuggingFace(folder)}};
  Paths configs = matching(folder, kConfigPatterns);
  std::erase_if(configs, [](const std::string& file) {
    return !unpackedName(file).ends_with("decoder.yml") && modelsNamedIn(file).empty();
  });
  Settings settings = configs.size() == 1 ? settingsOfConfig(configs[0], isDownload) : Settings();
  if (settings.contains("models")) return completed(settings, folder, needsVocabularies);

  Paths models = matching(
      folder, {"model.npz", "model.bin", "model.*alphas.bin", "model*.bin", "*.npz", "*.bin"});
  std::erase_if(models, [](const std::string& file) {
    const std::string name = unpackedName(fs::path(file).filename());
    return name.ends_with(".optimizer.npz") || name.starts_with("lex.") ||
           name.ends_with(".shortlist.bin");
  });
  if (models.empty()) {
    refuseForeignModelIn(folder);
    throwError(
        "{} holds no model: it has no .npz, .bin or config.json; name the folder that has one of "
        "these files",
        folder.string());
  }
  if (models.size() > 1)
    throwError("{} holds several models; name one: {}", folder.string(),
               fmt::to_string(fmt::join(models, ", ")));
  settings.merge(settingsOfFile(models[0], isDownload, needsVocabularies));
  return settings;
}

Settings settingsOfModel(const std::string& path, bool needsVocabularies, Unpacker& unpacker) {
  requireModel(path);
  const fs::path plain = unpacker.plain(path);
  const bool isPartOfFolder =
      (plain.extension() == ".safetensors" || plain.filename() == "pytorch_model.bin" ||
       plain.filename() == "config.json") &&
      isHuggingFaceFolder(folderOf(path));
  if (!fs::is_directory(plain) && !isPartOfFolder)
    return settingsOfFile(path, isSealed(folderOf(path), unpacker), needsVocabularies);
  const fs::path folder = isPartOfFolder ? folderOf(path) : plain;
  return settingsOfFolder(folder, isSealed(folder, unpacker), needsVocabularies);
}

/// The folder of the adapter that a path names or is part of, or nothing.
std::string adapterAt(const std::string& path, Unpacker& unpacker) {
  requireModel(path);
  const fs::path plain = unpacker.plain(path);
  const bool isPart = plain.filename() == kAdapterConfig || plain.stem() == "adapter_model";
  const fs::path folder = isPart && !fs::is_directory(plain) ? folderOf(plain) : plain;
  return isAdapterFolder(folder) ? folder : fs::path();
}

/// The model that an adapter was made for: in its own folder, at the path that it names, beside it
/// if the two have moved together, or in Hugging Face's cache.
std::string baseFor(const fs::path& adapter, const Unpacker& unpacker) {
  if (isHuggingFaceFolder(adapter)) return adapter;
  const BaseName base = baseOfAdapter(adapter);
  const fs::path named = base.name;
  Paths places{cachedSnapshotOf(base)};
  if (!named.empty() && !isSealed(adapter, unpacker)) {
    const fs::path last = (named.has_filename() ? named : named.parent_path()).filename();
    places.insert(places.begin(), named);
    places.push_back(fs::weakly_canonical(adapter).parent_path() / last);
  }
  for (const std::string& place : places) {
    if (!place.empty() && fileExists(place) && !isAdapterFolder(place)) return place;
  }
  throwError(
      "{} is an adapter for {}, which is neither here nor in Hugging Face's cache; name that model "
      "in its place, and add --adapter {}",
      adapter.string(), named.empty() ? "a model that it does not name" : excerpt(base.name, 200),
      adapter.string());
}

/// Gives the options the adapter that they name in either way, with its settings. Returns the
/// models with the adapter's base in its place.
Paths takeAdapter(Paths models, Options& options, Unpacker& unpacker) {
  std::string adapter = adapterOf(options);
  if (!adapter.empty()) {
    const std::string folder = adapterAt(adapter, unpacker);
    if (folder.empty()) {
      requireKind(adapter, FileRole::adapter);
      throwError(
          "{} is not an adapter, since it has no {}; name the folder that weft train --lora-rank "
          "or PEFT has written",
          adapter, kAdapterConfig);
    }
    adapter = folder;
  }
  for (std::string& model : models) {
    const std::string own = adapterAt(model, unpacker);
    if (own.empty()) continue;
    if (!adapter.empty() && !fs::equivalent(own, adapter))
      throwError("{} is an adapter too; merge one of the two into its base with weft convert",
                 model);
    adapter = own;
    model = baseFor(own, unpacker);
  }
  if (adapter.empty()) return models;
  isSealed(adapter, unpacker);  // checks its links
  options.set("adapter", adapter);
  const Settings carried = settingsOfAdapter(adapter);
  inheritCarried(options, carried, fs::path(adapter) / kAdapterSettings);
  return models;
}

}  // namespace

void inheritAll(Options& options, const Settings& settings, const std::string& origin) try {
  for (const auto& [name, values] : settings) options.inherit(name, values);
} catch (const Error& error) {
  throwError("{}: {}", origin, error.what());
}

void inheritCarried(Options& options, Settings settings, const std::string& origin) {
  std::erase_if(settings, [](const auto& setting) {
    const Flag* flag = findFlag(Command::translate, setting.first);
    return !flag || flag->role != Role::carried;
  });
  inheritAll(options, settings, origin);
}

ResolvedModels resolveModels(const Options& given, Unpacker& unpacker) {
  const std::string name = modelOption(given.command());
  ResolvedModels resolved{.options = given};
  auto& [files, options] = resolved;
  const Paths named = takeAdapter(given.getList<std::string>(name), options, unpacker);
  if (!named.empty() && !adapterOf(options).empty()) options.set(name, named);
  for (const std::string& path : named) {
    Settings settings = settingsOfModel(path, !options.has("vocabs"), unpacker);
    if (named.size() > 1 && settings["models"].size() == 1) settings.erase("weights");
    for (const auto& [key, values] : settings) {
      if (files.empty() && key != "models" && !values.empty()) options.inherit(key, values);
    }
    for (const std::string& model : settings["models"]) files.push_back(unpacker.plain(model));
  }
  if (files.empty()) throwError("option '{}' needs a model: a file, a folder or an archive", name);
  if (files.size() > 1 && !requireFlag(given.command(), name).domain.list)
    throwError("{} is an ensemble; name one of its models", named[0]);
  if (files.size() > 1 && !adapterOf(options).empty())
    throwError("an ensemble takes no adapter; merge {} into its base with weft convert",
               adapterOf(options));
  return resolved;
}

void requireModel(const std::string& path) try {
  if (!fileExists(path)) requireReadable(path);
} catch (const Error& error) {
  static const std::regex kHubName(R"(([\w.-]+(?:/[\w.-]+)?)(?:@([\w./-]+))?)");
  static const std::regex kFileName(R"(.*\.(npz|bin|zip|tar|t?gz|zst|safetensors|yml|json))");
  constexpr size_t kLongestName = 256;
  std::smatch name;
  if (path.size() > kLongestName || !std::regex_match(path, name, kHubName) ||
      std::regex_match(path, kFileName) || fileExists(*fs::path(path).begin()))
    throw;
  throwError(
      "{}. If that is a model on Hugging Face, fetch it with 'hf download {}{} --local-dir {}' and "
      "name that folder. The weft command of the Python package fetches OWNER/NAME by itself",
      error.what(), name.str(1), name[2].matched ? " --revision " + name.str(2) : "", name.str(1));
}

Paths vocabulariesBeside(const std::string& model) {
  return fs::is_directory(model) ? vocabulariesOfHuggingFace(model)
                                 : vocabulariesIn(folderOf(model));
}

Paths vocabulariesOfFile(const std::string& model) {
  return settingsOfFile(model, false, true)["vocabs"];
}

bool isPartOfModel(const std::string& file, const std::string& model, const Unpacker& unpacker) {
  return unpacker.hasUnpacked(file) ||
         belongsTo(file, fs::is_directory(model) ? fs::path(model) : folderOf(model));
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
  const fs::path folder = fs::path(vocabulary).parent_path();
  for (const std::string& file : {stem + name, (folder / name).string()}) {
    for (const char* suffix : {"", ".gz", ".zst"}) {
      if (fileExists(file + suffix)) return file + suffix;
    }
  }
  return tokenizerFile(vocabulary, "sentencepiece.bpe.model");
}

FileSet tokenizerFilesBeside(const std::string& vocabulary) {
  FileSet files;
  for (const char* name : kTokenizerFiles) {
    const std::string file = tokenizerFile(vocabulary, name);
    if (!file.empty() && belongsTo(file, folderOf(vocabulary))) files[name] = readBytes(file);
  }
  return files;
}

}  // namespace weft::nmt
