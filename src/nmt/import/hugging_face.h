// Hugging Face's folders of MarianMT and T5 models.
#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "import/stored_model.h"

namespace weft::nmt {

bool isHuggingFaceFolder(const std::filesystem::path& folder);
StoredModel readHuggingFaceModel(const std::filesystem::path& folder);
/// For a fine-tuned model, whose parameters have weft's names already.
void applyHuggingFaceConfig(StoredModel& model, const std::string& file);

/// One of a layer's parameters, under Marian's name and Hugging Face's.
struct NamePair {
  std::string marian, huggingFace;
  /// Matrices are transposed between the two, and vectors lose or gain an axis.
  bool isMatrix;
};
std::vector<NamePair> layerNames(int encoderLayers, int decoderLayers);

/// A JSON object of at most 1 MiB.
nlohmann::json readJson(const std::filesystem::path& file);

}  // namespace weft::nmt
