#include "model/model_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <map>

#include "options/yaml.h"
#include "text/files.h"

namespace weft::nmt {
namespace {

constexpr const char* kYamlItem = "special:model.yml";
// weft's own key. A table may have more or fewer rows than its vocabulary has tokens.
constexpr const char* kVocabularySizes = "vocabulary-sizes";

io::Item transposed(const io::Item& matrix, std::string name) {
  const size_t rows = matrix.shape[0];
  const size_t columns = matrix.shape[1];
  io::Item result{std::move(name), {matrix.shape[1], matrix.shape[0]}, matrix.type, matrix.bytes};
  const size_t size = sizeOf(matrix.type);
  for (size_t i = 0; i < rows * columns; ++i) {
    std::memcpy(&result.bytes[(i % columns * rows + i / columns) * size], &matrix.bytes[i * size],
                size);
  }
  return result;
}

// Older files have flat biases, and the output matrix the other way round.
io::Item modernized(io::Item item) {
  item.convert(Type::float32);
  if (item.shape.size() == 1) item.shape = {1, item.shape[0]};
  if (item.name == "decoder_ff_logit_out_W" && item.shape.size() == 2) {
    return transposed(item, item.name + "t");
  }
  return item;
}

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

  // They share one tensor, each starting on a multiple of 64 elements.
  size_t count = 0;
  for (const Expr& parameter : *graph->params())
    count += (parameter->shape().elements<size_t>() + 63) / 64 * 64;
  if (count > INT_MAX) {
    throwError("the architecture options ask for {} parameters; weft can hold {}", count, INT_MAX);
  }
}

ModelFile::ModelFile(const std::string& file) : file_(file) {
  requireReadable(file);
  for (io::Item& item : io::loadItems(file)) {
    if (item.name == kYamlItem) {
      yaml_.assign(item.data(), strnlen(item.data(), item.size()));
    } else if (!item.name.starts_with("special:")) {
      if (!isFloat(item.type)) {
        throwError("{}: {} is {}; weft translates with float parameters only", file, item.name,
                   item.type);
      }
      parameters_.push_back(modernized(std::move(item)));
    }
  }
  forEachEntry(parseMapping(yaml_, file), file,
               [&](const std::string& key, const YAML::Node& node) {
                 if (key == kVocabularySizes) vocabularySizes_ = node.as<std::vector<size_t>>();
               });
}

const io::Item* ModelFile::find(const std::string& name) const {
  const auto found = std::ranges::find(parameters_, name, &io::Item::name);
  return found == parameters_.end() ? nullptr : &*found;
}

void ModelFile::configure(Options& options) const {
  if (!options.get<bool>("ignore-model-config")) {
    const std::string origin = file_ + ", " + kYamlItem;
    forEachEntry(parseMapping(yaml_, origin), origin,
                 [&](const std::string& key, const YAML::Node& node) {
                   const Flag* flag = findFlag(options.command(), key);
                   const bool binding =
                       flag && (flag->role == Role::architecture || flag->role == Role::lacking);
                   if (binding) options.set(key, scalarsOf(key, node));
                 });
  }
  std::vector<std::string> rows;
  for (const char* name : {"encoder_Wemb", "decoder_Wemb"}) {
    const io::Item* table = find(name) ? find(name) : find("Wemb");
    if (!table)
      throwError("{} is not a translation model: it has neither {} nor Wemb", file_, name);
    rows.push_back(std::to_string(table->shape[0]));
  }
  options.set("dim-vocabs", rows);
}

void ModelFile::requireShape(const io::Item& item, const Shape& shape) const {
  if (item.shape == shape) return;
  throwError("{} does not fit the architecture options: its {} is {}, but they make it {}", file_,
             item.name, describe(item.shape), describe(shape));
}

const std::vector<io::Item>& ModelFile::parametersOf(const Model& model) const {
  std::map<std::string, Shape> unmet = parameterShapes(model);
  for (const io::Item& item : parameters_) {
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
  return parameters_;
}

std::vector<io::Item> ModelFile::parametersKnownTo(const Model& model) const {
  std::vector<io::Item> known;
  for (const auto& [name, shape] : parameterShapes(model)) {
    if (const io::Item* item = find(name)) {
      requireShape(*item, shape);
      known.push_back(*item);
    }
  }
  if (known.empty()) throwError("{} has no parameter that this architecture uses", file_);
  return known;
}

void requireModelPath(const std::string& file) {
  if (!io::isNpz(file) && !io::isBin(file))
    throwError("{}: a model's name ends in .npz or .bin", file);
  requireWritable(file);
}

void saveModel(const std::string& file, std::vector<io::Item> parameters, const Options& options,
               const std::vector<size_t>& vocabularySizes) {
  std::string yaml =
      emitOptions(options, [](const Flag& flag) { return flag.role == Role::architecture; });
  yaml += "version: weft " + version();
  if (vocabularySizes != options.getList<size_t>("dim-vocabs")) {
    yaml += fmt::format("\n{}: [{}]", kVocabularySizes, fmt::join(vocabularySizes, ", "));
  }
  io::addMetaToItems(yaml, kYamlItem, parameters);
  io::saveItems(file, parameters);
}

Ptr<Model> loadModel(const std::string& file, const Ptr<ExpressionGraph>& graph, Options& options) {
  const ModelFile stored(file);
  stored.configure(options);
  Ptr<Model> model = createModel(options);
  graph->load(stored.parametersOf(*model));
  graph->forward();
  return model;
}

}  // namespace weft::nmt
