#include "import/stored_model.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "text/files.h"

namespace weft::nmt {
namespace {

// The integers are stored transposed, and followed by their multiplier.
template <class Integer>
io::Item dequantized(const io::Item& item, const std::string& file) {
  const auto count = item.shape.elements<size_t>();
  float multiplier = 0;
  std::memcpy(&multiplier, item.data() + count * sizeof(Integer), sizeof multiplier);
  if (item.shape.size() != 2 || !(multiplier > 0))
    throwError("{}: the quantized {} is damaged", file, item.name);
  const auto* integers = reinterpret_cast<const Integer*>(item.data());
  std::vector<float> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = static_cast<float>(integers[i]) / multiplier;
  io::Item flat = io::fromVector(values, item.name);
  flat.shape = {item.shape[1], item.shape[0]};
  return transposed(flat, item.name);
}

// Older files have flat biases, and the output matrix the other way round.
io::Item modernized(io::Item item, const std::string& file) {
  if (item.type == Type::intgemm8) item = dequantized<int8_t>(item, file);
  if (item.type == Type::intgemm16) item = dequantized<int16_t>(item, file);
  if (!isFloat(item.type))
    throwError("{}: {} is {}, which is no type for a parameter", file, item.name, item.type);
  item.convert(Type::float32);
  if (item.shape.size() == 1) item.shape = {1, item.shape[0]};
  const bool isOutput =
      item.name == "decoder_ff_logit_out_W" || item.name == "decoder_ff_logit_l2_W";
  return isOutput && item.shape.size() == 2 ? transposed(item, item.name + "t") : item;
}

}  // namespace

const io::Item* StoredModel::find(const std::string& name) const {
  const auto found = std::ranges::find(parameters, name, &io::Item::name);
  return found == parameters.end() ? nullptr : &*found;
}

StoredModel readMarianModel(const std::string& file) {
  requireReadable(file);
  StoredModel model;
  const bool maps = io::isBin(file);
  if (maps) model.mappings.push_back(New<io::ModelWeights>(file));
  std::vector<io::Item> items = maps ? model.mappings[0]->items() : io::loadItems(file);
  for (io::Item& item : items) {
    if (item.name == "special:model.yml") {
      model.yaml.assign(item.data(), strnlen(item.data(), item.size()));
    } else if (!item.name.starts_with("special:") && !item.name.ends_with("_QuantMultA")) {
      model.storedTypes[item.name] = item.type;
      model.parameters.push_back(modernized(std::move(item), file));
    }
  }
  if (const io::Item* table = model.find("Wpos"))
    model.traits = {.scalesEmbeddings = false, .positionRows = table->shape[0]};
  return model;
}

io::Item transposed(const io::Item& matrix, std::string name) {
  if (matrix.shape.size() != 2) throwError("{} is not a matrix", matrix.name);
  const size_t rows = matrix.shape[0];
  const size_t columns = matrix.shape[1];
  io::Item result{std::move(name),
                  {matrix.shape[1], matrix.shape[0]},
                  Type::float32,
                  std::vector<char>(matrix.size())};
  const auto* from = reinterpret_cast<const float*>(matrix.data());
  auto* to = reinterpret_cast<float*>(result.bytes.data());
  constexpr size_t kBand = 16;  // a cache line of the result
  for (size_t top = 0; top < rows; top += kBand) {
    for (size_t j = 0; j < columns; ++j) {
      for (size_t i = top; i < std::min(top + kBand, rows); ++i)
        to[j * rows + i] = from[i * columns + j];
    }
  }
  return result;
}

io::Item withWords(const io::Item& item, int words, bool isRow) {
  io::Item result{item.name, item.shape, item.type, {item.data(), item.data() + item.size()}};
  result.shape.dim(isRow ? -1 : 0) = words;
  result.bytes.resize(result.size());
  return result;
}

}  // namespace weft::nmt
