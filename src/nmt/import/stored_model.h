#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/architectures.h"

namespace weft::nmt {

/// A model of any form, as float32 parameters under the names that its architecture uses.
struct StoredModel {
  const io::Item* find(const std::string& name) const;

  std::vector<io::Item> parameters;
  /// How they were stored, where that is known for each, and otherwise.
  std::map<std::string, Type> storedTypes;
  Type usualType = Type::float32;
  /// What the mapped ones point into.
  std::vector<Ptr<io::ModelWeights>> mappings;
  /// Marian's architecture options.
  std::string yaml;
  TransformerTraits traits;
  /// If it is a T5, which has none of those.
  std::optional<T5Config> t5;
};

/// From an .npz or a .bin.
StoredModel readMarianModel(const std::string& file);

io::Item transposed(const io::Item& matrix, std::string name);
/// A matrix's first rows or, for a single row, its first columns, with zeros for those it lacks.
io::Item withWords(const io::Item& item, int words, bool isRow);

}  // namespace weft::nmt
