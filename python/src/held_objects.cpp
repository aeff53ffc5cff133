#include "held_objects.h"

#include <atomic>

namespace weft::python {
namespace {

// A list without a mutex, which a fork could leave locked.
struct Finished {
  PyObject* object;
  Finished* next;
};
std::atomic<Finished*> finished = nullptr;

}  // namespace

void releaseSoon(PyObject* object) {
  auto* const link = new Finished{object, nullptr};
  Finished* first = finished;
  do {
    link->next = first;
  } while (!finished.compare_exchange_weak(first, link));
  const auto release = [](void*) { return releaseObjects(), 0; };
  if (!first && Py_IsInitialized()) Py_AddPendingCall(release, nullptr);
}

void releaseObjects() {
  if (!finished.load(std::memory_order_relaxed)) return;
  for (UPtr<Finished> link(finished.exchange(nullptr)); link; link.reset(link->next))
    Py_DECREF(link->object);
}

Ptr<nb::object> HeldObjects::hold(nb::object object) {
  if (objects_.size() == objects_.capacity()) {
    std::erase_if(objects_, [](const Weak<nb::object>& each) { return each.expired(); });
    objects_.reserve(2 * objects_.size());
  }
  Ptr<nb::object> held(new nb::object(std::move(object)), [](nb::object* done) {
    releaseSoon(done->release().ptr());
    delete done;
  });
  objects_.push_back(held);
  return held;
}

int HeldObjects::traverse(visitproc visit, void* arg) const {
  for (const Weak<nb::object>& each : objects_) {
    if (const auto held = each.lock()) Py_VISIT(held->ptr());
  }
  return 0;
}

void HeldObjects::clear() {
  for (const Weak<nb::object>& each : std::exchange(objects_, {})) {
    if (const auto held = each.lock()) *held = nb::none();
  }
}

}  // namespace weft::python
