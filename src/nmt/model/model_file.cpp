#include "model/model_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <map>

#include "import/hugging_face.h"
#include "model/lexicon.h"
#include "options/yaml.h"
#include "text/files.h"

namespace weft::nmt {
namespace {

constexpr const char* kYamlItem = "special:model.yml";
// weft's own keys. A table may have more or fewer rows than its vocabulary has tokens.
constexpr const char* kVocabularySizes = "vocabulary-sizes";
constexpr const char* kVocabularyChecksums = "vocabulary-checksums";

std::map<std::string, Shape> parameterShapes(const Model& model) {
  const auto scratch = New<ExpressionGraph>(true);
  scratch->setDevice(CPU0);
  createParameters(model, scratch);
  std::map<std::string, Shape> shapes;
  for (const auto& [name, parameter] : scratch->params()->getMap())
    shapes[name] = parameter->shape();
  return shapes;
}

std::string describe(const Shape& shape) { return fmt::to_string(fmt::join(shape, " x ")); }

}  // namespace

void createParameters(const Model& model, const Ptr<ExpressionGraph>& graph) {
  SentencePairs batch;
  batch.source.add(Sentence{0});
  batch.target.add(Sentence{0});
  model.logits(graph, batch);

  if (graph->isInference()) return;
  // In training they share one tensor, each starting on a multiple of 64 elements.
  size_t count = 0;
  for (const Expr& parameter : *graph->params())
    count += (parameter->shape().elements<size_t>() + 63) / 64 * 64;
  if (count > INT_MAX) {
    throwError("the architecture options ask for {} parameters; weft can hold {}", count, INT_MAX);
  }
}

ModelFile::ModelFile(const std::string& file)
    : file_(file),
      stored_(isHuggingFaceFolder(file) ? readHuggingFaceModel(file) : readMarianModel(file)) {
  forEachEntry(parseMapping(stored_.yaml, file), file,
               [&](const std::string& key, const YAML::Node& node) {
                 if (key == kVocabularySizes) vocabularies_.sizes = node.as<std::vector<size_t>>();
                 if (key == kVocabularyChecksums)
                   vocabularies_.checksums = node.as<std::vector<uint32_t>>();
               });
}

void ModelFile::configure(Options& options) const {
  // Flags must not change what config.json leaves unsaid.
  const bool hasConfig = !stored_.huggingFaceConfig.empty();
  for (const Flag& flag : allFlags()) {
    const std::string name(flag.name);
    if (flag.role == Role::architecture && hasConfig && options.has(name))
      options.set(name, Options(options.command()).getList<std::string>(name));
  }
  if (!options.get<bool>("ignore-model-config") || hasConfig) {
    const std::string origin = file_ + ", " + kYamlItem;
    forEachEntry(parseMapping(stored_.yaml, origin), origin,
                 [&](const std::string& key, const YAML::Node& node) {
                   const Flag* flag = findFlag(options.command(), key);
                   const bool binding =
                       flag && (flag->role == Role::architecture || flag->role == Role::lacking);
                   if (binding) options.set(key, scalarsOf(key, node));
                 });
  }
  std::vector<std::string> rows;
  for (const char* own :
       {isLanguageModel(options) ? "decoder_Wemb" : "encoder_Wemb", "decoder_Wemb"}) {
    const io::LazyItem* table = stored_.find(stored_.t5          ? "shared.weight"
                                             : stored_.find(own) ? own
                                                                 : "Wemb");
    if (!table) throwError("{} is not a translation model: it has neither {} nor Wemb", file_, own);
    rows.push_back(std::to_string(table->shape[0]));
  }
  options.set("dim-vocabs", rows);
}

Ptr<Model> ModelFile::createModel(const Options& options) const {
  if (std::optional<T5Config> t5 = stored_.t5) {
    if (options.command() == Command::train) {
      t5->dropout = options.get<float>("transformer-dropout");
      t5->attentionDropout = options.get<float>("transformer-dropout-attention");
      t5->ffnDropout = options.get<float>("transformer-dropout-ffn");
    }
    return createT5(*t5);
  }
  return stored_.traits.positionRows > 0 ? createTransformer(options, stored_.traits)
                                         : nmt::createModel(options);
}

void ModelFile::requireShape(const io::LazyItem& item, const Shape& shape) const {
  if (item.shape == shape) return;
  throwError("{} does not fit the architecture options: its {} is {}, but they make it {}", file_,
             item.name, describe(item.shape), describe(shape));
}

const std::vector<io::LazyItem>& ModelFile::parametersOf(const Model& model) const {
  std::map<std::string, Shape> unmet = parameterShapes(model);
  for (const io::LazyItem& item : stored_.parameters) {
    const auto wanted = unmet.extract(item.name);
    if (!wanted) {
      throwError("{} does not fit the architecture options: they have no use for its {}", file_,
                 item.name);
    }
    requireShape(item, wanted.mapped());
  }
  if (!unmet.empty()) {
    throwError("{} does not fit the architecture options: it lacks {}", file_,
               unmet.begin()->first);
  }
  return stored_.parameters;
}

std::vector<io::Item> ModelFile::parametersKnownTo(const Model& model) const {
  std::vector<io::Item> known;
  for (const auto& [name, shape] : parameterShapes(model)) {
    if (const io::LazyItem* item = stored_.find(name)) {
      requireShape(*item, shape);
      known.push_back(floatsOf(*item));
    }
  }
  if (known.empty()) throwError("{} has no parameter that this architecture uses", file_);
  return known;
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

void saveModel(const std::string& file, std::vector<io::Item> parameters, const Options& options,
               const VocabularyRecord& vocabularies, const std::string& huggingFaceConfig) {
  std::string yaml =
      emitOptions(options, [](const Flag& flag) { return flag.role == Role::architecture; });
  yaml += "version: weft " + version();
  if (!vocabularies.sizes.empty() && vocabularies.sizes != options.getList<size_t>("dim-vocabs")) {
    yaml += fmt::format("\n{}: [{}]", kVocabularySizes, fmt::join(vocabularies.sizes, ", "));
  }
  if (!vocabularies.checksums.empty())
    yaml +=
        fmt::format("\n{}: [{}]", kVocabularyChecksums, fmt::join(vocabularies.checksums, ", "));
  io::addMetaToItems(yaml, kYamlItem, parameters);
  if (!huggingFaceConfig.empty())
    io::addMetaToItems(huggingFaceConfig, kHuggingFaceConfigItem, parameters);
  io::saveItems(file, parameters);
}

Ptr<Model> loadModel(const std::string& file, const Ptr<ExpressionGraph>& graph, Options& options) {
  const ModelFile stored(file);
  stored.configure(options);
  Ptr<Model> model = stored.createModel(options);
  graph->load(floatsOf(stored.parametersOf(*model)));
  graph->forward();
  return model;
}

}  // namespace weft::nmt
