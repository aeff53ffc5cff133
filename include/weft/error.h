#pragma once

#include <initializer_list>
#include <ostream>
#include <stdexcept>
#include <string>
#include <string_view>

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

// Erases the argument's type, so that a check adds little code at its call site.
struct Printable {
  template <class T>
  Printable(const T& printed)
      : value(static_cast<const void*>(&printed)),
        print([](std::ostream& out, const void* p) { out << *static_cast<const T*>(p); }) {}
  const void* value;
  void (*print)(std::ostream&, const void*);
};

std::string substitute(std::string_view pattern, std::initializer_list<Printable> arguments);

}  // namespace detail

/// `pattern` with each `{}` replaced by the next argument, as `<<` prints it.
template <class... Args>
std::string formatMessage(std::string_view pattern, const Args&... arguments) {
  return detail::substitute(pattern, {detail::Printable(arguments)...});
}

/// Throws an Error whose message is `formatMessage(pattern, arguments...)`.
template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void throwError(std::string_view pattern,
                                                       const Args&... arguments) {
  throw Error(formatMessage(pattern, arguments...));
}

}  // namespace weft
