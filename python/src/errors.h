// How a weft::Error becomes a Python exception.
#pragma once

#include <nanobind/nanobind.h>
#include <weft/error.h>

namespace weft::python {

/// The exception that NumPy raises for the same mistake, which weft's then is as well.
enum class Mistake { index, axis, type, value };

struct KnownMistake : Error {
  KnownMistake(Mistake kind, const std::string& message) : Error(message), mistake(kind) {}
  Mistake mistake;
};

template <class... Args>
[[noreturn, gnu::cold]] void fail(Mistake mistake, std::string_view pattern,
                                  const Args&... arguments) {
  throw KnownMistake(mistake, formatMessage(pattern, arguments...));
}

void bindErrors(nanobind::module_& module);

}  // namespace weft::python
