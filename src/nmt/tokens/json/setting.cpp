#include "tokens/json/setting.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "text/characters.h"
#include "weft/error.h"

namespace weft::nmt::json_tokens {

Setting Setting::operator[](const std::string& key) const {
  static const nlohmann::json kNull;
  if (!isNull() && !value_->is_object()) refuse("must be an object");
  const auto found = value_->find(key);
  return {found == value_->end() ? kNull : *found,
          (path_.empty() ? "" : path_ + '.') + excerpt(key)};
}

std::vector<Setting> Setting::items() const {
  if (!isNull() && !value_->is_array()) refuse("must be a list");
  std::vector<Setting> items;
  for (const nlohmann::json& item : *value_)
    items.emplace_back(item, path_ + '[' + std::to_string(items.size()) + ']');
  return items;
}

std::vector<Setting> Setting::steps(const std::string& key) const {
  constexpr size_t kMostSteps = 64;  // each is a pass over every text
  if (isNull()) return {};
  if ((*this)["type"].text() != "Sequence") return {*this};
  std::vector<Setting> steps;
  for (const Setting& item : (*this)[key].items()) {
    for (Setting& step : item.steps(key)) steps.push_back(std::move(step));
    if (steps.size() > kMostSteps) refuse(fmt::format("has more than {} steps", kMostSteps));
  }
  return steps;
}

bool Setting::isNull() const { return value_->is_null(); }

const std::string& Setting::text() const {
  if (!value_->is_string()) refuse("must be a string");
  return value_->get_ref<const std::string&>();
}

const std::string& Setting::character() const {
  size_t length = 0;
  if (!text().empty()) nextCharacter(text(), length);
  if (length == 0 || length != text().size()) refuse("must be one character");
  return text();
}

bool Setting::flag(bool ifNull) const {
  if (!isNull() && !value_->is_boolean()) refuse("must be true or false");
  return isNull() ? ifNull : value_->get<bool>();
}

uint32_t Setting::count() const {
  if (!value_->is_number_unsigned() || value_->get<uint64_t>() > UINT32_MAX)
    refuse(fmt::format("must be a whole number from 0 to {}", UINT32_MAX));
  return value_->get<uint32_t>();
}

double Setting::number() const {
  if (!value_->is_number()) refuse("must be a number");
  return value_->get<double>();
}

void Setting::refuse(std::string_view why) const { throwError("{} {}", path_, why); }

void Setting::refuseAs(std::string_view kind) const {
  throwError("weft does not support the {} {}", kind, excerpt(text()));
}

}  // namespace weft::nmt::json_tokens
