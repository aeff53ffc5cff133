#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "text/tokens.h"

namespace weft::nmt::json_tokens {

/// A value in a tokenizer's file. Asking for what it is not throws an Error that names it.
class Setting {
 public:
  Setting(const nlohmann::json& value, std::string path) : value_(&value), path_(std::move(path)) {}

  /// What is missing is null.
  Setting operator[](const std::string& key) const;
  /// Null has no items.
  std::vector<Setting> items() const;
  /// This component, or those of a Sequence, which lists them under `key`, however it is nested.
  std::vector<Setting> steps(const std::string& key) const;

  bool isNull() const;
  const std::string& text() const;
  std::string_view text(std::string_view ifNull) const { return isNull() ? ifNull : text(); }
  /// Text of exactly one character.
  const std::string& character() const;
  bool flag(bool ifNull) const;
  uint32_t count() const;
  double number() const;

  [[noreturn]] void refuse(std::string_view why) const;
  /// Says that weft lacks what this text names.
  [[noreturn]] void refuseAs(std::string_view kind) const;

 private:
  const nlohmann::json* value_;
  std::string path_;
};

}  // namespace weft::nmt::json_tokens
