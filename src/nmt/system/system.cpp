#include "system/system.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "options/parsed/translation.h"
#include "options/protected_files.h"
#include "store/package.h"
#include "store/tensors.h"
#include "system/generation.h"
#include "system/settings.h"
#include "tokens/chat.h"
#include "weft/frozen.h"

namespace weft::nmt {
namespace {

System systemOf(const Options& options, const Vocabularies& vocabularies,
                const ModelDescription& description, const StoredModel& stored, size_t worker,
                bool mayOmitTags) {
  System system{vocabularies, options, DeviceOptions(options, stored.arithmetic),
                LengthLimit(options)};
  system.graph = createGraph(system.devices, worker);
  system.model = description.model;
  system.lexicon = description.lexicon;
  system.text = description.text;
  system.cacheBytesOfWord = description.cacheBytesOfWord;
  system.rules = rulesOfGeneration(stored, system.target);
  system.origin = {
      .origin = stored.origin, .config = stored.config, .generation = stored.generation};
  system.warnings = description.warnings;
  if (system.text.isPrompted)
    openChatTemplates(system.text, system.files.pair()[0], system.files.chatTemplate);
  if (options.command() != Command::inspect && options.command() != Command::generate) {
    system.framing = New<const Framing>(system.text, system.source, system.target,
                                        LanguageOptions(options), mayOmitTags);
    system.rules = withRulesOf(*system.framing, std::move(system.rules));
  }
  if (system.source.hasSegmenter() != system.target.hasSegmenter() &&
      (system.source.lacksSegmenter() || system.target.lacksSegmenter()))
    system.warnings.push_back(fmt::format(
        "there is no {}.spm beside the vocabulary, so that side's text has to be pieces",
        system.source.hasSegmenter() ? "target" : "source"));
  return system;
}

// Without dropout, whose draws would change the first values.
void initialize(const System& system, const Model& model) {
  system.graph->setTraining(false);
  createParameters(model, system.graph);
  system.graph->forward();
  system.graph->clear();
  system.graph->setTraining(true);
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

void loadFrozen(const System& system, const io::LazyItem& item, bool isModelQuantized) {
  const bool isQuantized = isModelQuantized && item.shape.size() == 2 && item.shape[0] > 1;
  // Expanding a whole table in each pass would take more memory than keeping it in 16 bits.
  if (isQuantized && !system.lexicon.hasTable(item.name)) {
    loadOnDemand(system.graph,
                 {item.name, item.shape, Type::float32, [item] { return floatsOf(item); }});
    return;
  }
  std::vector<io::Item> own(1);
  own[0] = item.read();
  own[0].name = item.name;
  if (!isFloat(own[0].type)) own[0].convert(Type::float32);
  own[0].convert(isQuantized ? Type::float16 : item.type);
  system.graph->load(own, false);
  system.graph->get(item.name)->setTrainable(false);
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
    const Command command = system.options.command();
    if (command != Command::translate && command != Command::generate) continue;
    member.model->startDecoding(graph, {.sourceWords = 1, .targetWords = 1})
        ->step({}, {}, arrivals);
    graph->forward();
    graph->clear();
  }
}

}  // namespace

System System::open(const Options& options, Command command) {
  requireCommand(options, command);
  ProtectedFiles inputs(options);
  const ReadWatch watch = inputs.watch();
  Unpacker unpacker;
  try {
    const ResolvedModels resolved = resolveModels(options, unpacker);
    System system = load(resolved.options, resolved.files);
    if (const auto shortlist = ShortlistFile::of(resolved.options))
      system.shortlist = openShortlist(*shortlist, system, unpacker);
    if (system.shortlist && system.shortlist->keepsAll()) system.shortlist = nullptr;
    warmUp(system, system.graph);
    for (size_t gpu = 1; gpu < system.devices.gpus.size(); ++gpu)
      warmUp(system, system.newGraph(gpu));
    inputs.requireOutputs(options);
    return system;
  } catch (const std::runtime_error& error) {
    throw Error(unpacker.withOrigins(error.what()));
  }
}

System System::load(const Options& options, const std::vector<std::string>& files, size_t worker) {
  const std::vector<float> weights = ensembleWeights(options, files.size());
  std::optional<System> system;
  for (size_t i = 0; i < files.size(); ++i) {
    const ModelFile file(files[i], options);
    if (!system) {
      system = systemOf(file.options, openVocabulariesOf(file), file.description, file.stored,
                        worker, options.command() == Command::train);
    }
    const VocabularyFiles& own = file.vocabularies;
    const VocabularyFiles& first = system->files;
    if ((own.texts == 2 && own.rows[0] != first.rows[0]) || own.rows[1] != first.rows[1] ||
        own.isReversed != first.isReversed)
      throwError("{} and {} cannot form an ensemble: their vocabularies or directions differ",
                 files[0], files[i]);
    for (const std::string& name : overruledSettings(file.options, system->options)) {
      system->warnings.push_back(fmt::format("{} carries another {} than {}, whose own is used",
                                             files[i], name, files[0]));
    }
    requireSameTokens(file, *system);
    addMember(*system, file, files.size() > 1 ? "F" + std::to_string(i) : "", weights[i]);
  }
  if (!system) throwError("there is no model to load");
  return std::move(*system);
}

System System::create(const Options& options, uint64_t seed, size_t worker,
                      const ModelFile* pretrained) {
  Options own = !pretrained                      ? options
                : pretrained->stored.hasConfig() ? pretrained->options
                                                 : withBaseModel(options, pretrained->options);
  const TextForm text = pretrained ? pretrained->description.text : TextForm();
  const Vocabularies vocabularies = openVocabularies({own, textCount(own)}, text.layout);
  if (pretrained) {
    const bool takesItsRows = vocabularies.files.rows != tableRows(options, textCount(options));
    if (takesItsRows) requireFit(*pretrained, vocabularies);
    requireSameTokens(*pretrained, vocabularies);
  }
  own.set("dim-vocabs",
          {std::to_string(vocabularies.source.rows()), std::to_string(vocabularies.target.rows())});
  const StoredModel stored = pretrained ? pretrained->stored : StoredModel();
  ModelDescription description = architectureOf(stored, own).describe(stored, own);
  description.text = text;
  System system = systemOf(own, vocabularies, description, stored, worker, !pretrained);
  system.graph->getBackend()->getRandomGenerator()->setState(seed);
  if (pretrained) system.graph->load(pretrained->parametersKnownTo(*system.model), false);
  initialize(system, *system.model);
  return system;
}

System System::frozen(const ModelFile& file, size_t worker) {
  System system = systemOf(file.options, openVocabulariesOf(file), file.description, file.stored,
                           worker, false);
  requireSameTokens(file, system);
  for (const io::LazyItem& item : file.parameters())
    loadFrozen(system, item, !file.stored.arithmetic.empty());
  return system;
}

Ptr<ExpressionGraph> System::newGraph(size_t worker) const {
  Ptr<ExpressionGraph> other = createGraph(devices, worker);
  for (size_t i = 0; i < weights.size(); ++i) {
    other->switchParams(ensemble[i].nameSpace);
    other->attach(weights[i]);
  }
  return other;
}

Ptr<ExpressionGraph> createGraph(const DeviceOptions& devices, size_t worker) {
  auto graph = New<ExpressionGraph>(!devices.trains);
  const bool isCpu = devices.gpus.empty();
  graph->setDevice(devices.all().at(isCpu ? 0 : worker));
  const Ptr<Backend> backend = graph->getBackend();
  if (isCpu) backend->setThreads(devices.threads);
  backend->setGemmType(devices.arithmetic);
  backend->setQuantizeRange(devices.quantizeRange);
  return graph;
}

void requireCommand(const Options& options, Command command) {
  if (options.command() == command) return;
  throwError("these are options of {}, not of {}", nameOf(options.command()), nameOf(command));
}

}  // namespace weft::nmt
