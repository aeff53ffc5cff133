#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/architectures.h"

namespace weft::nmt {

/// A model of any form, as parameters under the names that its architecture uses. They are read one
/// at a time, in whatever float or intgemm type is at hand; `type` is how they were stored.
struct StoredModel {
  const io::LazyItem* find(const std::string& name) const;

  std::vector<io::LazyItem> parameters;
  /// Marian's architecture options.
  std::string yaml;
  TransformerTraits traits;
  /// The `gemm-type` that it is meant for, if it is quantized.
  std::string arithmetic;
  /// If it is a T5, which has none of those.
  std::optional<T5Config> t5;
  /// The config.json behind those two. A fine-tuned model keeps it as an item.
  std::string huggingFaceConfig;
};

constexpr const char* kHuggingFaceConfigItem = "special:config.json";

/// By its name.
bool isFirefoxModel(const std::string& file);
/// From an .npz or a .bin.
StoredModel readMarianModel(const std::string& file);

io::Item floatsOf(const io::LazyItem& item);
std::vector<io::Item> floatsOf(const std::vector<io::LazyItem>& items);
io::LazyItem reshaped(io::LazyItem item, const Shape& shape);
io::LazyItem transposed(const io::LazyItem& matrix, std::string name);
/// A matrix's first rows or, for a single row, its first columns, with zeros for those it lacks.
io::Item withWords(const io::Item& item, int words, bool isRow);

}  // namespace weft::nmt
