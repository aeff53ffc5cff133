#include "import/stored_model.h"

#include <fnmatch.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "import/hugging_face.h"
#include "text/files.h"

namespace weft::nmt {
namespace {

// Older files have flat biases, and the output matrix the other way round.
io::LazyItem modernized(const io::LazyItem& item, const std::string& file) {
  if (!isFloat(item.type) && !(isIntgemm(item.type) && item.shape.size() == 2))
    throwError("{}: {} is {}, which is no type for a parameter", file, item.name, item.type);
  if (item.shape.size() == 1) return reshaped(item, {1, item.shape[0]});
  const bool isOutput =
      item.name == "decoder_ff_logit_out_W" || item.name == "decoder_ff_logit_l2_W";
  return isOutput && item.shape.size() == 2 ? transposed(item, item.name + "t") : item;
}

}  // namespace

const io::LazyItem* StoredModel::find(const std::string& name) const {
  const auto found = std::ranges::find(parameters, name, &io::LazyItem::name);
  return found == parameters.end() ? nullptr : &*found;
}

bool isFirefoxModel(const std::string& file) {
  return fnmatch("model.*.intgemm*.bin*", std::filesystem::path(file).filename().c_str(), 0) == 0;
}

StoredModel readMarianModel(const std::string& file) {
  requireReadable(file);
  StoredModel model;
  for (const io::LazyItem& item : io::openItems(file)) {
    if (item.name == "special:model.yml" || item.name == kHuggingFaceConfigItem) {
      const io::Item text = item.read();
      (item.name == kHuggingFaceConfigItem ? model.huggingFaceConfig : model.yaml)
          .assign(text.data(), strnlen(text.data(), text.size()));
    } else if (!item.name.starts_with("special:") && !item.name.ends_with("_QuantMultA")) {
      model.parameters.push_back(item);
    }
    // Marian keeps the output layer of its own 8-bit files in float32, which 16 bits come close to.
    if (isIntgemm(item.type))
      model.arithmetic = item.type == Type::intgemm8 && isFirefoxModel(file) ? "int8" : "int16";
  }
  if (!model.huggingFaceConfig.empty()) applyHuggingFaceConfig(model, file);
  if (model.t5) return model;
  for (io::LazyItem& item : model.parameters) item = modernized(item, file);
  if (const io::LazyItem* table = model.find("Wpos"))
    model.traits = {.scalesEmbeddings = false, .positionRows = table->shape[0]};
  return model;
}

io::Item floatsOf(const io::LazyItem& item) {
  io::Item floats = item.read();
  floats.name = item.name;
  floats.convert(Type::float32);
  return floats;
}

std::vector<io::Item> floatsOf(const std::vector<io::LazyItem>& items) {
  std::vector<io::Item> all;
  all.reserve(items.size());
  for (const io::LazyItem& item : items) all.push_back(floatsOf(item));
  return all;
}

io::LazyItem reshaped(io::LazyItem item, const Shape& shape) {
  item.shape = shape;
  item.read = [shape, read = std::move(item.read)] {
    io::Item result = read();
    result.shape = shape;
    return result;
  };
  return item;
}

io::LazyItem transposed(const io::LazyItem& matrix, std::string name) {
  if (matrix.shape.size() != 2) throwError("{} is not a matrix", matrix.name);
  const Shape shape{matrix.shape[1], matrix.shape[0]};
  return {std::move(name), shape, matrix.type, [matrix, shape] {
            const io::Item source = floatsOf(matrix);
            io::Item result{matrix.name, shape, Type::float32, std::vector<char>(source.size())};
            const auto* from = reinterpret_cast<const float*>(source.data());
            auto* to = reinterpret_cast<float*>(result.bytes.data());
            const size_t rows = shape[1];
            const size_t columns = shape[0];
            constexpr size_t kBand = 16;  // a cache line of the result
            for (size_t top = 0; top < rows; top += kBand) {
              for (size_t j = 0; j < columns; ++j) {
                for (size_t i = top; i < std::min(top + kBand, rows); ++i)
                  to[j * rows + i] = from[i * columns + j];
              }
            }
            return result;
          }};
}

io::Item withWords(const io::Item& item, int words, bool isRow) {
  io::Item result{item.name, item.shape, item.type, {item.data(), item.data() + item.size()}};
  result.shape.dim(isRow ? -1 : 0) = words;
  result.bytes.resize(result.size());
  return result;
}

}  // namespace weft::nmt
