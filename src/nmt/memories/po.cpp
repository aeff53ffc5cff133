// The translations of a gettext catalogue that are not fuzzy.
#include <algorithm>

#include "documents/po/header.h"
#include "documents/po/message.h"
#include "memories/formats.h"
#include "memories/language_choice.h"
#include "memories/plain_text.h"
#include "text/tokens.h"

namespace weft::nmt {

MemoryUnits readPoUnits(std::string bytes, const std::string& name, const MemoryOptions& options) {
  LinedDocument document(std::move(bytes), name);
  const std::vector<PoEntry> entries = poEntriesOf(document);
  const auto header = std::ranges::find_if(entries, &PoEntry::isHeader);
  const std::string_view locale =
      header == entries.end() ? "" : poLanguageIn(header->translations[0].text);
  const MemoryPair tags =
      tagsOfSides("", std::string(locale.substr(0, locale.find_first_of("@."))), options);

  MemoryUnits memory{.sourceTag = tags.source};
  for (const PoEntry& entry : entries) {
    if (entry.isHeader()) continue;
    if (std::ranges::count(entry.flags, "fuzzy") > 0) {
      ++memory.unfinished;
      continue;
    }
    const auto textOf = [&](const PoField& field) {
      if (!isUtf8(field.text)) document.reject(field.source, "its escapes do not spell UTF-8");
      return plainLineOf(PoMessage(field, FormatSyntax(entry.flags), document).segment());
    };
    const auto add = [&](const PoField& source, const PoField& target) {
      memory.units.push_back({{tags.source, textOf(source)}, {tags.target, textOf(target)}});
    };
    // The first of more than two forms may be that of 0 or of 21, and a single form serves for all.
    if (!entry.plural || entry.translations.size() == 2) add(entry.id, entry.translations.front());
    if (entry.plural) add(*entry.plural, entry.translations.back());
  }
  return memory;
}

}  // namespace weft::nmt
