#include "system/system.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "options/protected_files.h"
#include "store/package.h"
#include "store/tensors.h"
#include "system/generation.h"
#include "system/settings.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

System systemOf(Options options, const Vocabularies& vocabularies,
                const ModelDescription& description, const StoredModel& stored, size_t worker,
                bool mayOmitTags) {
  System system{.options = options,
                .source = vocabularies.source,
                .target = vocabularies.target,
                .graph = createGraph(options, options.command() != Command::train, worker),
                .model = description.model,
                .lexicon = description.lexicon,
                .text = description.text,
                .rules = rulesOfGeneration(stored, vocabularies.target),
                .origin = {.config = stored.config, .generation = stored.generation},
                .warnings = description.warnings};
  if (options.command() != Command::inspect)
    system.framing = framingOf(system.text, vocabularies, system.options, mayOmitTags);
  if (system.source.hasSegmenter() != system.target.hasSegmenter() &&
      (system.source.lacksSegmenter() || system.target.lacksSegmenter()))
    system.warnings.push_back(formatMessage(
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

Options withArchitectureOf(const ModelFile& pretrained, Options options) {
  if (pretrained.stored.hasConfig()) return pretrained.options;
  for (const auto& [name, values] : carriedSettings(pretrained.options))
    options.inherit(name, values);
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
      system = systemOf(own, openVocabulariesOf(file, options), file.description, file.stored,
                        worker, options.command() == Command::train);
    }
    const bool sharesSource =
        textCount(own) == 1 || tableRows(own)[0] == tableRows(system->options)[0];
    if (!sharesSource || tableRows(own)[1] != tableRows(system->options)[1] ||
        own.get<bool>("right-left") != system->options.get<bool>("right-left"))
      throwError("{} and {} cannot form an ensemble: their vocabularies or directions differ",
                 files[0], files[i]);
    for (const char* name : {"source-lang", "target-lang", "source-prefix"}) {
      if (i > 0 && own.isInherited(name) &&
          own.get<std::string>(name) != system->options.get<std::string>(name))
        system->warnings.push_back(formatMessage("{} carries another {} than {}, whose own is used",
                                                 files[i], name, files[0]));
    }
    requireSameTokens(file, {system->source, system->target});
    addMember(*system, file, files.size() > 1 ? "F" + std::to_string(i) : "", weights[i]);
  }
  if (!system) throwError("there is no model to load");
  if (findFlag(options.command(), "shortlist"))
    system->shortlist = openShortlist(system->options, {system->source, system->target});
  return std::move(*system);
}

System System::create(const Options& options, uint64_t seed, size_t worker,
                      const ModelFile* pretrained) {
  Options own = pretrained ? withArchitectureOf(*pretrained, options) : options;
  const TextForm text = pretrained ? pretrained->description.text : TextForm();
  const Vocabularies vocabularies = openVocabularies(own, text.layout);
  if (pretrained && tableRows(own) != tableRows(options))
    requireFit(*pretrained, vocabularies, options);
  if (pretrained) requireSameTokens(*pretrained, vocabularies);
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

Ptr<ExpressionGraph> System::newGraph(size_t worker) const {
  Ptr<ExpressionGraph> other = createGraph(options, true, worker);
  for (size_t i = 0; i < weights.size(); ++i) {
    other->switchParams(ensemble[i].nameSpace);
    other->attach(weights[i]);
  }
  return other;
}

Ptr<const Framing> framingOf(const TextForm& form, const Vocabularies& vocabularies,
                             Options& options, bool mayOmitTags) {
  auto framing =
      New<const Framing>(form, vocabularies.source, vocabularies.target, options, mayOmitTags);
  if (framing->dropsPrefix()) options.set("source-prefix", framing->prefix());
  return framing;
}

void requireCommand(const Options& options, Command command) {
  if (options.command() == command) return;
  throwError("these are options of {}, not of {}", nameOf(options.command()), nameOf(command));
}

}  // namespace weft::nmt
