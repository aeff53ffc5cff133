#pragma once

#include <map>
#include <string>
#include <vector>

#include "options/parsed/firefox_shape.h"
#include "system/vocabularies.h"

namespace weft::nmt {

/// A model that Firefox's format can hold. Its vocabularies and tables are filled up to a multiple
/// of 8 pieces, as the engine needs, with pieces that are never read or written.
struct FirefoxModel {
  /// The Error says why the format cannot hold it.
  static FirefoxModel of(const ModelFile& model, const std::string& name);

  bool hasOneVocabulary() const { return pieces[0] == pieces[1]; }
  /// With the activations' multiplier for each matrix.
  void save(const std::string& file, const std::map<std::string, float>& multipliers) const;

  FirefoxShape shape;
  Vocabularies vocabularies;
  /// For the source and the target, the bytes of the SentencePiece model and the table's rows.
  std::vector<std::string> pieces;
  std::vector<size_t> rows;
  /// In float32.
  std::vector<io::Item> parameters;
  /// The text of special:model.yml.
  std::string architecture;
};

}  // namespace weft::nmt
