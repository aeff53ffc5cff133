#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tokens/json/normalizer.h"
#include "tokens/json/pattern.h"

namespace weft::nmt::json_tokens {

/// A passage in chunks, mostly words, each of which the model cuts alone. None is empty.
struct Chunks : Passage {
  std::vector<Span> spans;
};

/// The settings that Metaspace has both as a pre-tokenizer and as a decoder.
struct Metaspace {
  enum class Prepend { always, first, never };

  explicit Metaspace(const Setting& setting);

  std::string mark;
  Prepend prepend = Prepend::always;
  bool splits;
};

class PreTokenizer {
 public:
  using Step = std::function<void(Chunks&)>;

  PreTokenizer() = default;
  explicit PreTokenizer(const Setting& setting);

  /// The passage must not be empty.
  Chunks apply(Passage passage, GrowthLimit limit) const;

 private:
  std::vector<Step> steps_;
};

}  // namespace weft::nmt::json_tokens
