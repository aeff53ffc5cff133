// A model on disk: parameters, and the options of their architecture as YAML.
#pragma once

#include <string>
#include <vector>

#include "import/stored_model.h"

namespace weft::nmt {

/// What a model records of the source's and the target's vocabulary. Either list may be empty.
struct VocabularyRecord {
  std::vector<size_t> sizes;
  std::vector<uint32_t> checksums;
};

class ModelFile {
 public:
  /// An .npz, a .bin or a Hugging Face folder.
  explicit ModelFile(const std::string& file);

  const StoredModel& stored() const { return stored_; }

  /// Gives `options` the stored architecture, unless they say `ignore-model-config`, and the sizes
  /// of the embedding tables.
  void configure(Options& options) const;
  /// From options that `configure` has seen.
  Ptr<Model> createModel(const Options& options) const;
  /// The parameters, after checking that they are exactly those that `model` uses.
  const std::vector<io::LazyItem>& parametersOf(const Model& model) const;
  /// Those that `model` has a use for; their shapes must fit.
  std::vector<io::Item> parametersKnownTo(const Model& model) const;

  /// Of those that the model was trained with, as far as the file tells.
  const VocabularyRecord& vocabularies() const { return vocabularies_; }

 private:
  void requireShape(const io::LazyItem& item, const Shape& shape) const;

  std::string file_;
  StoredModel stored_;
  VocabularyRecord vocabularies_;
};

/// The name of an .npz or .bin that can be written, or an Error.
void requireModelPath(const std::string& file);
void saveModel(const std::string& file, std::vector<io::Item> parameters, const Options& options,
               const VocabularyRecord& vocabularies, const std::string& huggingFaceConfig = "");

/// Builds the model on the smallest batch, so that the graph has all its parameters.
void createParameters(const Model& model, const Ptr<ExpressionGraph>& graph);

}  // namespace weft::nmt
