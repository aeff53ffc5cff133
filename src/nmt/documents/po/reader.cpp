// gettext's catalogues and templates. Empty translations are filled, and marked for review.
#include <fmt/format.h>

#include <algorithm>

#include "documents/languages.h"
#include "documents/po/header.h"
#include "documents/po/message.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

/// No language has more than six.
constexpr size_t kMaxPluralForms = 16;

bool isFilled(const PoField& field) { return !field.text.empty(); }

bool isTranslatedEntry(const PoEntry& entry) {
  return !entry.isHeader() && std::ranges::any_of(entry.translations, isFilled);
}

PoPlurals pluralsAmong(const std::vector<PoEntry>& entries) {
  PoPlurals plurals;
  for (const PoEntry& entry : entries) {
    if (!entry.plural) continue;
    plurals.areUsed = true;
    plurals.areTranslated |= isTranslatedEntry(entry);
  }
  return plurals;
}

class PoDocument : public LinedDocument {
 public:
  PoDocument(std::string bytes, const DocumentOptions& options)
      : LinedDocument(std::move(bytes), options.name) {
    const std::vector<PoEntry> entries = poEntriesOf(*this);
    const auto header = std::ranges::find_if(entries, &PoEntry::isHeader);
    if (header != entries.end() && !header->plural) {
      const PoField& fields = header->translations[0];
      if (std::ranges::any_of(entries, isTranslatedEntry))
        requireLanguage(fields, options.targetLanguage);
      updateHeader(fields, options.targetLanguage, pluralsAmong(entries));
    }
    for (const PoEntry& entry : entries) {
      if (isFilled(entry.id)) fill(entry);
    }
  }

 private:
  void requireLanguage(const PoField& header, const std::string& language) {
    const size_t field = lowerCase(std::string(header.source)).find("\"language:");
    requireSameLanguage(*this, startOf(header.source) + (field == std::string::npos ? 0 : field),
                        poLanguageIn(header.text), language);
  }

  void updateHeader(const PoField& header, const std::string& language, PoPlurals plurals) {
    const std::string text = updatedPoHeader(header.text, language, plurals);
    if (text != header.text)
      replace(startOf(header.source), endOf(header.source),
              writtenPoField("msgstr", text, lineEnd()));
    forms_ = pluralFormsIn(text);
    if (forms_ > kMaxPluralForms)
      reject(header.source, "nplurals is more than {}", kMaxPluralForms);
  }

  void markFuzzy(const PoEntry& entry) {
    if (std::ranges::find(entry.flags, "fuzzy") != entry.flags.end()) return;
    const size_t at = startOf(entry.flagsPlace);
    if (!entry.hasFlagsLine) return replace(at, at, fmt::format("#, fuzzy{}", lineEnd()));
    replace(at, at, trimmed(entry.flagsPlace).empty() ? " fuzzy" : " fuzzy,");
  }

  void fill(const PoEntry& entry) {
    std::vector<PoField> forms = entry.translations;
    if (entry.plural) {
      const size_t wanted = forms_ > 0 ? forms_ : std::max<size_t>(forms.size(), 2);
      while (forms.size() > wanted && !isFilled(forms.back())) forms.pop_back();
      forms.resize(std::max(forms.size(), wanted));
    }
    if (std::ranges::all_of(forms, isFilled)) return;

    const FormatSyntax syntax(entry.flags);
    std::vector<std::shared_ptr<const PoMessage>> messages;
    messages.push_back(std::make_shared<PoMessage>(entry.id, syntax, *this));
    if (entry.plural) {
      messages.push_back(std::make_shared<PoMessage>(*entry.plural, syntax, *this));
      // The first of many forms may be that of 21 too, so `One file` will not do for it.
      const bool lacksNumber = messages[0]->directives() < messages[1]->directives();
      if (forms.size() == 1 || (forms.size() > 2 && lacksNumber)) messages.erase(messages.begin());
    }
    std::vector<Segment> own;
    own.reserve(messages.size());
    for (const auto& message : messages) own.push_back(message->segment());

    markFuzzy(entry);
    const size_t start = startOf(entry.translations.front().source);
    replace(start, endOf(entry.translations.back().source), "");
    translate(start, start, std::move(own),
              [this, forms, messages, isPlural = entry.plural.has_value()](auto translations) {
                std::string written;
                for (size_t i = 0; i < forms.size(); ++i) {
                  const size_t from = std::min(i, messages.size() - 1);
                  written += i > 0 ? lineEnd() : "";
                  written +=
                      isFilled(forms[i])
                          ? forms[i].source
                          : writtenPoField(isPlural ? fmt::format("msgstr[{}]", i) : "msgstr",
                                           messages[from]->written(translations[from]), lineEnd());
                }
                return written;
              });
  }

  /// 0 if no header says.
  size_t forms_ = 0;
};

}  // namespace

std::unique_ptr<Document> readPo(std::string bytes, const DocumentOptions& options) {
  return std::make_unique<PoDocument>(std::move(bytes), options);
}

}  // namespace weft::nmt
