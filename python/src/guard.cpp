// nanobind refuses wrong arguments with a plain TypeError. weft/_errors.py wraps each function to
// raise a weft.Error instead, and to take PyTorch's keywords. That wrapper takes as long as
// building a node does, so a Guard stands before it, and calls the wrapper only when there is such
// work.
#include "bindings.h"

namespace weft::python {
namespace {

struct Guard {
  PyObject base;
  PyObject* function;
  PyObject* wrapper;
  /// A frozenset of the keywords that only the wrapper knows.
  PyObject* keywords;
};

Guard& guardIn(PyObject* self) { return *reinterpret_cast<Guard*>(self); }

/// Whether the exception that is set is nanobind's: exactly a TypeError, and from no Python code.
bool wereArgumentsRefused() {
  PyObject *type = nullptr, *value = nullptr, *traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);
  const bool isRefusal = type == PyExc_TypeError && !traceback;
  PyErr_Restore(type, value, traceback);
  return isRefusal;
}

PyObject* callGuard(PyObject* self, PyObject* args, PyObject* kwargs) {
  const Guard& guard = guardIn(self);
  PyObject* keyword = nullptr;
  for (Py_ssize_t next = 0; kwargs && PyDict_Next(kwargs, &next, &keyword, nullptr) != 0;) {
    if (PySet_Contains(guard.keywords, keyword) == 1)
      return PyObject_Call(guard.wrapper, args, kwargs);
  }
  PyObject* result = PyObject_Call(guard.function, args, kwargs);
  if (result || !wereArgumentsRefused()) return result;
  PyErr_Clear();
  return PyObject_Call(guard.wrapper, args, kwargs);
}

PyObject* bindGuard(PyObject* self, PyObject* instance, PyObject* /*owner*/) {
  if (!instance || instance == Py_None) return Py_NewRef(self);
  return PyObject_CallMethod(guardIn(self).wrapper, "__get__", "(O)", instance);
}

/// The name, the docstring and the like are the wrapper's.
PyObject* attributeOfGuard(PyObject* self, PyObject* name) {
  return PyObject_GetAttr(guardIn(self).wrapper, name);
}

// `help` asks the type for this one, and not the instance.
PyObject* docOfGuard(PyObject* self, void* /*closure*/) {
  return PyObject_GetAttrString(guardIn(self).wrapper, "__doc__");
}

PyObject* textOfGuard(PyObject* self) { return PyObject_Repr(guardIn(self).wrapper); }

nb::object newGuardType() {
  static PyGetSetDef properties[] = {{"__doc__", docOfGuard}, {}};
  static PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void*>(callGuard)},
                                {Py_tp_descr_get, reinterpret_cast<void*>(bindGuard)},
                                {Py_tp_getattro, reinterpret_cast<void*>(attributeOfGuard)},
                                {Py_tp_getset, properties},
                                {Py_tp_repr, reinterpret_cast<void*>(textOfGuard)},
                                {0, nullptr}};
  // A method descriptor is called with its instance, and need not be bound first.
  static PyType_Spec spec{
      "weft._native.internal.Guard", sizeof(Guard), 0,
      Py_TPFLAGS_METHOD_DESCRIPTOR | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
      slots};
  const nb::object type = nb::steal(PyType_FromSpec(&spec));
  if (!type.is_valid()) throw nb::python_error();
  return type;
}

}  // namespace

void bindGuards(nb::module_& internal) {
  // Guards last as long as the module, and so never give up their references.
  internal.def("guard", [type = newGuardType().release()](nb::object function, nb::object wrapper,
                                                          nb::frozenset keywords) {
    const nb::object self =
        nb::steal(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type.ptr()), 0));
    if (!self.is_valid()) throw nb::python_error();
    Guard& guard = guardIn(self.ptr());
    guard.function = function.release().ptr();
    guard.wrapper = wrapper.release().ptr();
    guard.keywords = keywords.release().ptr();
    return self;
  });
  // Calling a class goes straight to the last `__init__` that nanobind itself has defined for it.
  internal.def("set_constructor", [](nb::type_object type, nb::object constructor) {
    nb::delattr(type, "__init__");
    const auto construct = [function = constructor.inc_ref()](nb::handle self, const nb::args& args,
                                                              const nb::kwargs& kwargs) {
      function(self, *args, **kwargs);
    };
    nb::cpp_function(construct, nb::scope(type), nb::name("__init__"), nb::is_method()).release();
    nb::setattr(type, "__init__", constructor);
  });
}

}  // namespace weft::python
