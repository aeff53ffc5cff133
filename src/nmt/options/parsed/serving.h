// The options of `serve`.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "options/parsed/logging.h"

namespace weft::nmt {

struct ServedModel {
  /// What messages call it.
  std::string name;
  /// Of `translate`: those that the weights depend on, and those that `Translator::with` takes.
  Options loading, use;
  /// If not empty, a model with many languages offers only these.
  std::vector<std::string> languages;
};

/// Sizes are in bytes.
struct ServerLimits {
  explicit ServerLimits(const Options& options);

  size_t textSize, fileSize, documentSize, texts, lines, requests, queueSize, connections,
      downloadsSize;
  std::chrono::milliseconds idleTime, downloadTime;
};

struct ServingOptions {
  explicit ServingOptions(const Options& options);

  LogOptions log;
  std::vector<ServedModel> models;
  std::string host;
  unsigned short port;
  /// With those of the file.
  std::vector<std::string> apiKeys;
  bool allowsAnonymous;
  std::string publicUrl;
  std::vector<std::string> origins;
  ServerLimits limits;
};

}  // namespace weft::nmt
