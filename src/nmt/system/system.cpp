#include "system/system.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "options/protected_files.h"
#include "options/values.h"
#include "store/package.h"
#include "store/tensors.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

System withVocabularies(const Options& options, size_t worker) {
  return {options, openVocabulary(options, 0), openVocabulary(options, 1),
          createGraph(options, options.command() != Command::train, worker)};
}

void adopt(System& system, const ModelDescription& description, const StoredModel& stored) {
  system.model = description.model;
  system.lexicon = description.lexicon;
  system.warnings = description.warnings;
  system.config = stored.config;
}

// A table may rightly have more rows than its vocabulary, or fewer, but the usual cause is the
// wrong file, which gives fluent nonsense. So either the model or the user has to vouch for it.
void requireFit(const Options& given, const ModelFile& file, const System& system) {
  if (file.description.hasSpareRows) return;
  const std::vector<size_t> rows = tableRows(system.options);
  const std::vector<size_t>& recorded = file.stored.vocabularies.sizes;
  for (size_t side = 0; side < 2; ++side) {
    const size_t size = (side == 0 ? system.source : system.target).size();
    const std::string name = filePair(system.options, "vocabs")[side];
    if (side < recorded.size()) {
      if (size == recorded[side]) continue;
      throwError(
          "the vocabulary {} does not fit the model: it has {} tokens, and the model's had {}",
          name, size, recorded[side]);
    }
    if (size == rows[side] ||
        tableRows(given)[textCount(system.options) == 1 ? 0 : side] == rows[side])
      continue;
    throwError(
        "the vocabulary {} does not fit the model: it has {} tokens, and the model {}; if the "
        "model "
        "was trained with this file, say so with --dim-vocabs {} {}",
        name, size, rows[side], rows[0], rows[1]);
  }
}

void requireSameTokens(const ModelFile& file, const System& system) {
  if (system.options.get<bool>("ignore-model-config")) return;
  const std::vector<uint32_t>& recorded = file.stored.vocabularies.checksums;
  for (size_t side = file.architecture.texts == 1 ? 1 : 0;
       side < std::min<size_t>(recorded.size(), 2); ++side) {
    if ((side == 0 ? system.source : system.target).checksum() == recorded[side]) continue;
    throwError(
        "the vocabulary {} does not fit the model: it is not the one that the model was trained "
        "with, as its tokens or their order differ",
        filePair(system.options, "vocabs")[side]);
  }
}

// Without dropout, whose draws would change the first values.
void initialize(const System& system, const Model& model) {
  system.graph->setTraining(false);
  createParameters(model, system.graph);
  system.graph->forward();
  system.graph->clear();
  system.graph->setTraining(true);
}

Options withArchitectureOf(const ModelFile& pretrained, Options options) {
  if (pretrained.stored.hasConfig()) return pretrained.options;
  if (options.has("type")) return options;
  for (const Flag& flag : allFlags()) {
    const std::string name(flag.name);
    if (flag.role == Role::architecture && !options.has(name))
      options.set(name, pretrained.options.getList<std::string>(name));
  }
  return options;
}

void addMember(System& system, const ModelFile& file, const std::string& nameSpace, float weight) {
  const Ptr<Model>& model = file.description.model;
  const std::vector<io::LazyItem>& parameters = file.parameters();
  system.graph->switchParams(nameSpace);
  if (system.graph->isInference()) {
    system.graph->attach(system.weights.emplace_back(New<SharedWeights>(parameters)));
  } else {
    system.graph->load(floatsOf(parameters));
    initialize(system, *model);
  }
  system.ensemble.push_back({model, nameSpace, weight});
}

/// Has the weights read and packed now, by all threads, in each form that scoring and searching
/// use. From then on the model's file does not matter.
void warmUp(const System& system, const Ptr<ExpressionGraph>& graph) {
  Arrivals arrivals;
  arrivals.sources.add(Sentence{0});
  if (system.shortlist) arrivals.shortlists = {{0}};
  for (const Member& member : system.ensemble) {
    graph->switchParams(member.nameSpace);
    createParameters(*member.model, graph);
    graph->forward();
    graph->clear();
    if (system.options.command() != Command::translate) continue;
    member.model->startDecoding(graph, {.sourceWords = 1, .targetWords = 1})
        ->step({}, {}, arrivals);
    graph->forward();
    graph->clear();
  }
}

// Unless the user says otherwise, a quantized model runs in integers.
void chooseArithmetic(Options& options, const StoredModel& model) {
  if (options.has("gemm-type") || productType(options) != "float32" ||
      (options.command() != Command::translate && options.command() != Command::score))
    return;
  if (!model.arithmetic.empty()) options.set("gemm-type", model.arithmetic);
  auto precision = options.get<std::string>("gemm-precision");
  for (const std::string_view name : splitAt(kPrecisionSwitches, ' ')) {
    if (precision.empty() && options.get<bool>(std::string(name))) precision = name;
  }
  const bool isInt8 = precision.starts_with("int8") || precision == "optimize8";
  if (!precision.empty()) options.set("gemm-type", isInt8 ? "int8" : precision);
}

std::vector<float> weightsOf(const Options& options, size_t models) {
  std::vector<float> weights;
  if (options.command() == Command::translate) weights = options.getList<float>("weights");
  if (weights.empty()) weights.assign(models, 1);
  if (weights.size() != models)
    throwError("option 'weights' has {} entries for {} models", weights.size(), models);
  return weights;
}

}  // namespace

System System::open(const Options& options, Command command) {
  requireCommand(options, command);
  ProtectedFiles inputs(options);
  const ReadWatch watch = inputs.watch();
  Unpacker unpacker;
  try {
    const Options resolved = resolveModels(options, unpacker);
    System system = load(resolved, resolved.getList<std::string>(modelOption(options.command())));
    warmUp(system, system.graph);
    for (size_t gpu = 1; gpu < gpusOf(system.options).size(); ++gpu)
      warmUp(system, system.newGraph(gpu));
    inputs.requireOutputs(options);
    return system;
  } catch (const std::runtime_error& error) {
    throw Error(unpacker.withOrigins(error.what()));
  }
}

System System::load(const Options& options, const std::vector<std::string>& files, size_t worker) {
  const std::vector<float> weights = weightsOf(options, files.size());
  std::optional<System> system;
  for (size_t i = 0; i < files.size(); ++i) {
    const ModelFile file(files[i], options);
    Options own = file.options;
    if (!system) {
      chooseArithmetic(own, file.stored);
      system = withVocabularies(own, worker);
      adopt(*system, file.description, file.stored);
      requireFit(options, file, *system);
    }
    const bool sharesSource =
        textCount(own) == 1 || tableRows(own)[0] == tableRows(system->options)[0];
    if (!sharesSource || tableRows(own)[1] != tableRows(system->options)[1] ||
        own.get<bool>("right-left") != system->options.get<bool>("right-left"))
      throwError("{} and {} cannot form an ensemble: their vocabularies or directions differ",
                 files[0], files[i]);
    requireSameTokens(file, *system);
    addMember(*system, file, files.size() > 1 ? "F" + std::to_string(i) : "", weights[i]);
  }
  if (!system) throwError("there is no model to load");
  if (findFlag(options.command(), "shortlist"))
    system->shortlist = openShortlist(system->options, system->source, system->target);
  return std::move(*system);
}

System System::create(const Options& options, uint64_t seed, size_t worker,
                      const ModelFile* pretrained) {
  System system =
      withVocabularies(pretrained ? withArchitectureOf(*pretrained, options) : options, worker);
  if (pretrained && tableRows(system.options) != tableRows(options))
    requireFit(options, *pretrained, system);
  if (pretrained) requireSameTokens(*pretrained, system);
  system.options.set("dim-vocabs",
                     {std::to_string(system.source.rows()), std::to_string(system.target.rows())});
  const StoredModel stored = pretrained ? pretrained->stored : StoredModel();
  adopt(system, architectureOf(stored, system.options).describe(stored, system.options), stored);
  system.graph->getBackend()->getRandomGenerator()->setState(seed);
  if (pretrained) system.graph->load(pretrained->parametersKnownTo(*system.model), false);
  initialize(system, *system.model);
  return system;
}

Ptr<ExpressionGraph> System::newGraph(size_t worker) const {
  Ptr<ExpressionGraph> other = createGraph(options, true, worker);
  for (size_t i = 0; i < weights.size(); ++i) {
    other->switchParams(ensemble[i].nameSpace);
    other->attach(weights[i]);
  }
  return other;
}

Vocabulary openVocabulary(const Options& options, size_t side) {
  if (options.getList<std::string>("vocabs").empty())
    throwError(
        "option 'vocabs' needs two files, the source's and the target's; none were found beside "
        "the model");
  const std::string file = filePair(options, "vocabs")[side];
  return Vocabulary(
      file,
      {.rows = tableRows(options)[side],
       .reversed = options.get<bool>("right-left"),
       .piecesIn = options.get<bool>("no-spm-encode"),
       .piecesOut = options.command() == Command::translate && options.get<bool>("no-spm-decode"),
       .segmenter = segmenterBeside(file, side == 0 && textCount(options) == 2)});
}

Ptr<const Shortlist> openShortlist(const Options& options, const Vocabulary& source,
                                   const Vocabulary& target) {
  const auto words = options.getList<std::string>("shortlist");
  if (words.empty() || words[0].empty() || words[0] == "none" || words[0] == "false")
    return nullptr;
  const std::vector<std::string> files = filePair(options, "vocabs");
  ShortlistOptions own{.copiesSource = files[0] == files[1]};
  const auto number = [&](size_t i, double fallback) {
    const double value = i < words.size() ? parseNumber(words[i]).value_or(-1) : fallback;
    if (value < 0 || value > 1e9 || words.size() > 4)
      throwError("option 'shortlist' takes FILE [FIRST [BEST [THRESHOLD]]], or FILE.bin [CHECK]");
    return value;
  };
  if (io::isBin(words[0])) {
    own.verifiesChecksum = words.size() < 2 || parseBoolean(words[1]) != false;
  } else {
    own.first = static_cast<size_t>(number(1, own.first));
    own.best = static_cast<size_t>(number(2, own.best));
    own.threshold = static_cast<float>(number(3, own.threshold));
  }
  return New<Shortlist>(words[0], source, target, own);
}

std::vector<std::string> filePair(const Options& options, const std::string& name) {
  std::vector<std::string> files = options.getList<std::string>(name);
  if (std::ranges::count(files, "stdin") > 1) throwError("only one file can be stdin");
  if (textCount(options) == 1 && (files.size() == 1 || files.size() == 2))
    return {files.back(), files.back()};
  if (files.size() != 2) {
    throwError("option '{}' needs two files, the source's and the target's, but has {}", name,
               files.size());
  }
  return files;
}

std::vector<size_t> tableRows(const Options& options) {
  std::vector<size_t> rows = options.getList<size_t>("dim-vocabs");
  if (rows.size() > 2) throwError("option 'dim-vocabs' takes two sizes, not {}", rows.size());
  rows.resize(2);
  if (textCount(options) == 1) rows[1] = rows[0];
  return rows;
}

void requireCommand(const Options& options, Command command) {
  if (options.command() == command) return;
  throwError("these are options of {}, not of {}", nameOf(options.command()), nameOf(command));
}

}  // namespace weft::nmt
