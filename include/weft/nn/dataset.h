// Arrays in memory, dealt out in shuffled batches.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "weft/graph.h"

namespace weft::nn {

/// Some examples of each of a Dataset's arrays, along the first axis.
class Batch {
 public:
  explicit Batch(std::vector<io::Item> arrays) : arrays_(std::move(arrays)) {}

  int size() const { return arrays_.at(0).shape[0]; }
  /// An array as a constant of the graph's default type.
  Expr floats(const Ptr<ExpressionGraph>& graph, const std::string& name) const;
  /// An array of whole numbers as labels or ids. Negative ones wrap, as `ignoredLabel` does.
  Expr indices(const Ptr<ExpressionGraph>& graph, const std::string& name) const;

 private:
  std::vector<io::Item> arrays_;
};

struct DatasetOptions {
  size_t batchSize = 32;
  /// Each epoch gets another order.
  bool shuffle = true;
  /// Leaves out an epoch's last batch if it is short.
  bool dropLast = false;
  uint64_t seed = 0;
};

/// Arrays with one example per position of their first axis.
class Dataset {
 public:
  /// The array of an .npy file is named after the file, without folder and suffix.
  explicit Dataset(const std::vector<std::string>& files, const DatasetOptions& options = {});
  explicit Dataset(std::initializer_list<std::string> files, const DatasetOptions& options = {})
      : Dataset(std::vector<std::string>(files), options) {}
  explicit Dataset(std::vector<io::Item> arrays, const DatasetOptions& options = {});

  size_t size() const { return order_.size(); }
  size_t batchesPerEpoch() const;
  /// Steps count on through the epochs. A batch depends on its step and the options alone, so a
  /// resumed run needs only the step.
  Batch batch(uint64_t step);

 private:
  void arrangeEpoch(uint64_t epoch);

  std::vector<io::Item> arrays_;
  DatasetOptions options_;
  std::vector<uint32_t> order_;
  uint64_t epoch_ = 0;
};

}  // namespace weft::nn
