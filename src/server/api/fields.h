#pragma once

#include <optional>
#include <string>
#include <vector>

#include "json.h"
#include "weft/nmt/term.h"

namespace weft::server {

/// A request's fields: those of its query, and of its body in JSON or either kind of form. A field
/// that is null or empty counts as missing. Errors name the field.
class Fields {
 public:
  struct File {
    std::string name, bytes;
  };

  /// `mostValues` bounds a form's fields and a list's entries.
  Fields(const Request& request, size_t mostValues);

  /// Empty if it is missing.
  std::string text(const std::string& name) const;
  std::string requiredText(const std::string& name) const;
  /// One text or a list. A form makes a list by repeating the field.
  std::vector<std::string> requiredTexts(const std::string& name) const;
  bool isList(const std::string& name) const;
  bool flag(const std::string& name) const;
  /// A negative number counts as 0, as in LibreTranslate.
  size_t count(const std::string& name, size_t most) const;
  /// An object of terms and their translations, which a form gives as JSON.
  std::vector<nmt::Term> terms(const std::string& name) const;
  /// Of the field `file`.
  File takeFile();

 private:
  void addForm(std::string_view form);
  void addValue(const std::string& name, std::string value);
  const Json* find(const std::string& name) const;
  [[noreturn]] void refuseMissing(const std::string& name) const;

  size_t mostValues_;
  size_t valuesLeft_;
  Json values_ = Json::object();
  std::optional<File> file_;
  bool mayBeJson_ = false;
};

}  // namespace weft::server
