#pragma once

#include <cstdint>
#include <initializer_list>
#include <ostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>

namespace weft {

/// What the library throws on any misuse or bad input. It never aborts.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Memory ran out, or the workspace had to grow while that was forbidden.
class AllocationException : public Error {
 public:
  using Error::Error;
};

/// A shape has more elements than the type asked for can count.
class ShapeSizeException : public Error {
 public:
  using Error::Error;
};

namespace detail {

// Erases the argument's type, so that a check adds little code at its call site, and so that a
// program needs none of fmt's headers.
struct FormatArgument {
  struct Streamed {
    const void* value;
    void (*print)(std::ostream&, const void*);
  };

  template <class T>
  FormatArgument(const T& argument) {
    if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
      value = argument;
    } else if constexpr (std::is_integral_v<T> && sizeof(T) > 1) {
      value = static_cast<std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>>(argument);
    } else {
      value = Streamed{static_cast<const void*>(&argument),
                       [](std::ostream& out, const void* p) { out << *static_cast<const T*>(p); }};
    }
  }

  std::variant<int64_t, uint64_t, float, double, Streamed> value;
};

std::string formatErased(std::string_view pattern, std::initializer_list<FormatArgument> arguments);

}  // namespace detail

/// `fmt::format`, for code that has only weft's headers. An argument that is not a number appears
/// as `<<` prints it. A `pattern` without arguments is plain text, braces and all.
template <class... Args>
std::string formatMessage(std::string_view pattern, const Args&... arguments) {
  return detail::formatErased(pattern, {detail::FormatArgument(arguments)...});
}

/// Throws an Error whose message is `formatMessage(pattern, arguments...)`.
template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void throwError(std::string_view pattern,
                                                       const Args&... arguments) {
  throw Error(formatMessage(pattern, arguments...));
}

}  // namespace weft
