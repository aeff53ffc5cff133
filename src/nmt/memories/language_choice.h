#pragma once

#include <map>
#include <set>
#include <string>

#include "memories/memory.h"

namespace weft::nmt {

/// Which of a memory's language tags are the source's, and which the target's. `de` takes `DE-de`
/// and `de_AT` alike, while `pt-BR` takes `pt-PT` only if there is no `pt-BR`.
class LanguageChoice {
 public:
  /// A higher rank fits better. Each is above 0.
  using Ranks = std::map<std::string, int>;

  /// `sourceTag` is what the file calls its source, if anything.
  LanguageChoice(const std::set<std::string>& tags, const std::string& sourceTag,
                 const MemoryOptions& options);

  bool isMade() const { return obstacle_.empty(); }
  /// Otherwise, why not.
  const std::string& obstacle() const { return obstacle_; }
  /// Such as `from en-US into de-AT, de-DE`.
  std::string direction() const;

  Ranks source, target;

 private:
  std::string obstacle_;
};

/// The tags for the two sides of a bilingual file, which may declare only one of them, or none.
MemoryPair tagsOfSides(std::string source, std::string target, const MemoryOptions& options);

}  // namespace weft::nmt
