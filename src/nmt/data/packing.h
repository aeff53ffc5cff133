// Values as bytes, for another worker or a temporary file, never for keeping.
#pragma once

#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

namespace weft::nmt {

/// A plain value, a string or vector of what can be packed, or what lists such in `members()`.
template <class T>
void pack(std::string& bytes, const T& value) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (requires { T::members(value); }) {
    std::apply([&](const auto&... member) { (pack(bytes, member), ...); }, T::members(value));
  } else {
    pack(bytes, value.size());
    if constexpr (std::is_trivially_copyable_v<typename T::value_type>) {
      bytes.append(reinterpret_cast<const char*>(value.data()), value.size() * sizeof value[0]);
    } else {
      for (const auto& element : value) pack(bytes, element);
    }
  }
}

/// Takes it off the front of `bytes`.
template <class T>
T unpack(std::string_view& bytes) {
  T value{};
  const auto take = [&](void* to, size_t count) {
    bytes.remove_prefix(bytes.copy(static_cast<char*>(to), count));
  };
  if constexpr (std::is_trivially_copyable_v<T>) {
    take(&value, sizeof value);
  } else if constexpr (requires { T::members(value); }) {
    std::apply([&]<class... M>(M&... member) { ((member = unpack<M>(bytes)), ...); },
               T::members(value));
  } else {
    value.resize(unpack<size_t>(bytes));
    if constexpr (std::is_trivially_copyable_v<typename T::value_type>) {
      take(value.data(), value.size() * sizeof value[0]);
    } else {
      for (auto& element : value) element = unpack<typename T::value_type>(bytes);
    }
  }
  return value;
}

}  // namespace weft::nmt
