#include "api/fields.h"

#include <algorithm>
#include <cmath>

#include "api/multipart.h"
#include "options/values.h"
#include "text/tokens.h"
#include "urls.h"

namespace weft::server {
namespace {

// Nothing here copies or prints a parsed value, which alone would recurse into its nesting.
Json objectIn(std::string_view text, std::string_view what) {
  Json value;
  try {
    value = Json::parse(text);
  } catch (const Json::parse_error& error) {
    throwError("Invalid request: {} is not valid JSON in UTF-8, at byte {}", what, error.byte);
  } catch (const Json::out_of_range&) {
    throwError("Invalid request: {} has a number that is too large", what);
  }
  if (!value.is_object()) throwError("Invalid request: {} is not a JSON object", what);
  return value;
}

[[noreturn]] void refuseKind(const std::string& name, std::string_view kind) {
  throwError("Invalid request: {} parameter is not {}", name, kind);
}

/// Besides a list's entries, a form may have so many other fields.
constexpr size_t kOtherFields = 64;

}  // namespace

Fields::Fields(const Request& request, size_t mostValues)
    : mostValues_(mostValues), valuesLeft_(mostValues + kOtherFields) {
  addForm(request.query);
  const std::string_view header = request.contentType;
  const std::string type =
      nmt::lowerCase(std::string(nmt::trimmed(header.substr(0, header.find(';')))));
  if (request.body.empty()) return;
  if (type == "application/json" || type.ends_with("+json")) {
    Json body = objectIn(request.body, "the body");
    for (auto& [name, value] : body.get_ref<Json::object_t&>()) values_[name] = std::move(value);
  } else if (type == "multipart/form-data") {
    forEachPart(header, request.body, [&](const Part& part) {
      if (!part.fileName || part.name != "file")
        return addValue(part.name, std::string(part.bytes));
      if (file_) throwError("Invalid request: it has several files; send one at a time");
      file_ = {*part.fileName, std::string(part.bytes)};
    });
  } else if (type == "application/x-www-form-urlencoded" || type.empty()) {
    mayBeJson_ = nmt::trimmed(request.body).starts_with('{');
    addForm(request.body);
  } else {
    throwError("Invalid request: the Content-Type is {}; send application/json or a form",
               nmt::excerpt(type));
  }
}

void Fields::addForm(std::string_view form) {
  while (!form.empty()) {
    const std::string_view field = form.substr(0, form.find('&'));
    form.remove_prefix(std::min(field.size() + 1, form.size()));
    const std::string_view name = field.substr(0, field.find('='));
    if (name.size() < field.size())
      addValue(percentDecoded(name), percentDecoded(field.substr(name.size() + 1)));
  }
}

void Fields::addValue(const std::string& name, std::string value) {
  if (valuesLeft_-- == 0)
    refuse(Status::tooLarge, "Invalid request: the form has more than {} fields", mostValues_);
  if (!nmt::isUtf8(value)) refuseKind(nmt::excerpt(name), "UTF-8");
  Json& own = values_[name];
  if (own.is_string()) own = Json::array({std::move(own)});
  if (own.is_array()) return own.push_back(std::move(value));
  own = std::move(value);
}

const Json* Fields::find(const std::string& name) const {
  const auto found = values_.find(name);
  if (found == values_.end()) return nullptr;
  const auto* text = found->get_ptr<const std::string*>();
  return (text ? text->empty() : found->empty()) ? nullptr : &*found;
}

void Fields::refuseMissing(const std::string& name) const {
  throwError("Invalid request: missing {} parameter{}", name,
             mayBeJson_ ? "; JSON needs the header 'Content-Type: application/json'" : "");
}

std::string Fields::text(const std::string& name) const {
  const Json* value = find(name);
  if (value && !value->is_string()) refuseKind(name, "a string");
  return value ? value->get<std::string>() : "";
}

std::string Fields::requiredText(const std::string& name) const {
  if (!find(name)) refuseMissing(name);
  return text(name);
}

bool Fields::isList(const std::string& name) const { return find(name) && find(name)->is_array(); }

std::vector<std::string> Fields::requiredTexts(const std::string& name) const {
  if (!isList(name)) return {requiredText(name)};
  const Json& list = *find(name);
  if (list.size() > mostValues_) {
    refuse(Status::tooLarge, "Invalid request: {} has {} texts, and the limit is {}", name,
           list.size(), mostValues_);
  }
  if (!std::ranges::all_of(list, &Json::is_string)) refuseKind(name, "a list of strings");
  return list.get<std::vector<std::string>>();
}

bool Fields::flag(const std::string& name) const {
  const Json* value = find(name);
  if (!value || value->is_boolean()) return value && value->get<bool>();
  const std::optional<bool> isOn =
      value->is_string() ? nmt::parseBoolean(text(name)) : std::nullopt;
  if (!isOn) refuseKind(name, "true or false");
  return *isOn;
}

size_t Fields::count(const std::string& name, size_t most) const {
  const Json* value = find(name);
  if (!value) return 0;
  const std::optional<double> number = value->is_number()   ? value->get<double>()
                                       : value->is_string() ? nmt::parseNumber(text(name))
                                                            : std::nullopt;
  if (!number || *number != std::floor(*number)) refuseKind(name, "a whole number");
  if (*number > static_cast<double>(most))
    throwError("Invalid request: {} parameter must be <= {}", name, most);
  return static_cast<size_t>(std::max(*number, 0.0));
}

std::vector<nmt::Term> Fields::terms(const std::string& name) const {
  constexpr std::string_view kKind = "an object of terms and their translations";
  const Json* value = find(name);
  if (!value) return {};
  const Json parsed = value->is_string() ? objectIn(text(name), name) : Json();
  const Json& object = value->is_string() ? parsed : *value;
  if (!object.is_object()) refuseKind(name, kKind);
  if (object.size() > mostValues_) {
    refuse(Status::tooLarge, "Invalid request: {} has {} terms, and the limit is {}", name,
           object.size(), mostValues_);
  }
  std::vector<nmt::Term> terms;
  for (const auto& [source, target] : object.get_ref<const Json::object_t&>()) {
    if (!target.is_string() && !target.is_null()) refuseKind(name, kKind);
    terms.push_back({source, target.is_null() ? "" : target.get<std::string>()});
  }
  return terms;
}

Fields::File Fields::takeFile() {
  if (!file_) throwError("Invalid request: missing file parameter");
  return std::move(*file_);
}

}  // namespace weft::server
