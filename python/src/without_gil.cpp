#include "without_gil.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

namespace weft::python {
namespace {

using namespace std::chrono_literals;

std::atomic<int> spans = 0;
std::atomic<std::thread::id> exiting;

// Python ends a daemon thread that asks for the GIL too late, in a way that C++ does not survive.
void sleepIfCutOff() {
  if (!WithoutGil::isCutOff(std::this_thread::get_id())) return;
  --spans;
  for (;;) pause();
}

}  // namespace

bool WithoutGil::isCutOff(std::thread::id thread) {
  return exiting != std::thread::id() && exiting != thread;
}

void WithoutGil::prepareForExit() {
  pthread_atfork(nullptr, nullptr, [] { spans = 0; });
  nb::module_::import_("atexit").attr("register")(nb::cpp_function([] {
    exiting = std::this_thread::get_id();
    const nb::gil_scoped_release others;
    while (spans > 0) std::this_thread::sleep_for(1ms);
  }));
}

WithoutGil::WithoutGil() : state_((++spans, PyEval_SaveThread())) { sleepIfCutOff(); }

WithoutGil::~WithoutGil() {
  sleepIfCutOff();
  PyEval_RestoreThread(state_);
  --spans;
}

void WithoutGil::poll() {
  if (isCutOff(owner_)) throwError("the interpreter is exiting");
  if (std::this_thread::get_id() != owner_) return;
  // Another thread may keep the GIL for 5 ms each time.
  if (std::chrono::steady_clock::now() - lastHeard_ < 100ms) return;
  lastHeard_ = std::chrono::steady_clock::now();
  // Only the main thread handles signals. The wheel's glibc has no gettid().
  if (syscall(SYS_gettid) != getpid()) return;
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

}  // namespace weft::python
