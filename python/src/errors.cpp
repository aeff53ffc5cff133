#include "errors.h"

#include <cstring>

#include "casters.h"

namespace weft::python {
namespace {

/// `mistake` is null if only the message can tell.
void setPythonError(const Error& cause, const char* mistake) {
  // A message may quote bytes of a file.
  const nb::object message = nb::steal(PyUnicode_DecodeUTF8(
      cause.what(), static_cast<Py_ssize_t>(std::strlen(cause.what())), "replace"));
  const nb::object error =
      nb::module_::import_("weft._errors").attr("from_library")(message, mistake ? mistake : "");
  PyErr_SetObject(error.type().ptr(), error.ptr());
}

}  // namespace

void bindErrors(nb::module_& module) {
  module.attr("Error") = nb::steal(PyErr_NewExceptionWithDoc(
      "weft._native.graph.Error", "What weft raises on any misuse or bad input.",
      PyExc_RuntimeError, nullptr));
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    constexpr const char* kMistakes[] = {"index", "axis", "type", "value"};
    try {
      try {
        std::rethrow_exception(thrown);
      } catch (const KnownMistake& cause) {
        setPythonError(cause, kMistakes[static_cast<int>(cause.mistake)]);
      } catch (const Error& cause) {
        setPythonError(cause, nullptr);
      }
    } catch (nb::python_error& interruption) {
      interruption.restore();
    }
  });
}

}  // namespace weft::python
