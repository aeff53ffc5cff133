// Python objects that the engine holds. The engine may let go of one without the GIL, and in the
// middle of a pass, where no finalizer may run. So the object is released a little later.
#pragma once

#include "casters.h"

namespace weft::python {

/// Takes over a reference. Any thread may call it, with or without the GIL.
void releaseSoon(PyObject* object);
/// Releases what has been handed to `releaseSoon`.
void releaseObjects();

/// Functions and results, which may refer back to their holder: a cycle that Python's collector has
/// to see.
class HeldObjects {
 public:
  Ptr<nb::object> hold(nb::object object);
  int traverse(visitproc visit, void* arg) const;
  void clear();

 private:
  std::vector<Weak<nb::object>> objects_;
};

/// Shows the collector what a `T` refers to, through its `traverse` and, if it has one, `clear`.
template <class T>
nb::type_slots collectorSlots() {
  constexpr traverseproc traverse = [](PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    return nb::inst_ready(self) ? nb::inst_ptr<T>(self)->traverse(visit, arg) : 0;
  };
  constexpr inquiry clear = []([[maybe_unused]] PyObject* self) {
    if constexpr (requires(T& object) { object.clear(); }) {
      if (nb::inst_ready(self)) nb::inst_ptr<T>(self)->clear();
    }
    return 0;
  };
  static const PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(traverse)},
                                      {Py_tp_clear, reinterpret_cast<void*>(clear)},
                                      {0, nullptr}};
  return {slots};
}

}  // namespace weft::python
