#include "weft/nn/dataset.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <set>
#include <span>

namespace weft::nn {
namespace {

std::vector<io::Item> arraysOf(const std::vector<std::string>& files) {
  std::vector<io::Item> arrays;
  for (const std::string& file : files)
    std::ranges::move(io::loadItems(file), std::back_inserter(arrays));
  return arrays;
}

const io::Item& arrayNamed(const std::vector<io::Item>& arrays, const std::string& name,
                           const Ptr<ExpressionGraph>& graph) {
  if (!graph) throwError("Batch: the graph is null");
  std::string names;
  for (const io::Item& array : arrays) {
    if (array.name == name) return array;
    names += " '" + array.name + "'";
  }
  throwError("Batch: no array is named '{}'; there are{}", name, names);
}

}  // namespace

Expr Batch::floats(const Ptr<ExpressionGraph>& graph, const std::string& name) const {
  const io::Item& array = arrayNamed(arrays_, name, graph);
  return graph->constant(array.shape, inits::fromItem(array));
}

Expr Batch::indices(const Ptr<ExpressionGraph>& graph, const std::string& name) const {
  const io::Item& array = arrayNamed(arrays_, name, graph);
  auto* bytes = reinterpret_cast<uint8_t*>(const_cast<char*>(array.data()));
  const Tensor numbers =
      TensorBase::New(MemoryPiece::New(bytes, array.size()), array.shape, array.type, nullptr);
  std::vector<IndexType> values(numbers->size());
  for (size_t i = 0; i < values.size(); ++i) {
    const auto value = numbers->get<double>(i);
    if (value != std::floor(value) || value < INT32_MIN || value > UINT32_MAX)
      throwError("Batch: '{}' holds {}, which is not a whole number of 32 bits", name, value);
    values[i] = static_cast<IndexType>(static_cast<int64_t>(value));
  }
  return graph->constant(array.shape, inits::fromVector(std::move(values)), Type::uint32);
}

Dataset::Dataset(const std::vector<std::string>& files, const DatasetOptions& options)
    : Dataset(arraysOf(files), options) {}

Dataset::Dataset(std::vector<io::Item> arrays, const DatasetOptions& options)
    : arrays_(std::move(arrays)), options_(options) {
  std::erase_if(arrays_, [](const io::Item& item) { return item.name.starts_with("special:"); });
  if (arrays_.empty()) throwError("Dataset: there are no arrays");
  const io::Item& first = arrays_[0];
  std::set<std::string> names;
  for (const io::Item& array : arrays_) {
    if (!names.insert(array.name).second)
      throwError("Dataset: two arrays are named '{}'", array.name);
    if (!array.mapped && array.bytes.size() < array.size())
      throwError("Dataset: '{}' holds less than its shape needs", array.name);
    if (array.shape[0] != first.shape[0])
      throwError("Dataset: '{}' has {} examples, but '{}' has {}", first.name, first.shape[0],
                 array.name, array.shape[0]);
  }
  order_.resize(first.shape[0]);
  if (options.batchSize == 0 || batchesPerEpoch() == 0)
    throwError("Dataset: {} examples make no batch of {}", size(), options.batchSize);
  arrangeEpoch(0);
}

size_t Dataset::batchesPerEpoch() const {
  return size() / options_.batchSize +
         (!options_.dropLast && size() % options_.batchSize != 0 ? 1 : 0);
}

void Dataset::arrangeEpoch(uint64_t epoch) {
  epoch_ = epoch;
  std::iota(order_.begin(), order_.end(), 0);
  std::seed_seq seeds{options_.seed, options_.seed >> 32, epoch, epoch >> 32};
  if (options_.shuffle) std::ranges::shuffle(order_, std::mt19937_64(seeds));
}

Batch Dataset::batch(uint64_t step) {
  if (step / batchesPerEpoch() != epoch_) arrangeEpoch(step / batchesPerEpoch());
  const size_t first = step % batchesPerEpoch() * options_.batchSize;
  const auto examples =
      std::span(order_).subspan(first, std::min(options_.batchSize, size() - first));
  std::vector<io::Item> chosen;
  for (const io::Item& array : arrays_) {
    io::Item& part = chosen.emplace_back(io::Item{array.name, array.shape, array.type});
    part.shape.set(0, examples.size());
    part.bytes.reserve(part.size());
    const size_t each = array.size() / size();
    for (const uint32_t example : examples) {
      const char* start = array.data() + example * each;
      part.bytes.insert(part.bytes.end(), start, start + each);
    }
  }
  return Batch(std::move(chosen));
}

}  // namespace weft::nn
