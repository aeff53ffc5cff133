#include "signals.h"

#include <poll.h>
#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <ctime>
#include <thread>

#include "weft/io.h"

namespace weft::cli {
namespace {

std::atomic<bool> savesFirst = false;
std::atomic<int> firstSignal = 0;
std::atomic<int> fatalSignal = 0;
sem_t mustEnd;

void endBy(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// Pressing Ctrl-C again ends training or serving at once. Tools send a signal twice in a row,
// unasked.
void noteSignal(int signal) {
  static std::atomic<std::time_t> firstTime = 0;
  if (int none = 0; firstSignal.compare_exchange_strong(none, signal))
    firstTime = std::time(nullptr);
  const bool insists = signal == SIGINT && firstTime != 0 && std::time(nullptr) - firstTime >= 2;
  if (savesFirst && !insists) return;
  fatalSignal = signal;
  sem_post(&mustEnd);
}

}  // namespace

void handleSignals() {
  // A handler may not remove folders, so a thread does.
  sem_init(&mustEnd, 0, 0);
  std::thread([] {
    while (sem_wait(&mustEnd) != 0) {
    }
    io::removeTemporaries();
    endBy(fatalSignal);
  }).detach();
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, noteSignal) == SIG_IGN) std::signal(signal, SIG_IGN);  // as under nohup
  }
  // Unlike SIG_IGN, a handler is not passed on to a validation script. With the second, a limit on
  // files is an error like a full disk.
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, [](int) {});
}

bool isAskedToStop() {
  // A shell script starts its background jobs deaf to SIGINT, yet may send them one.
  if (!savesFirst.exchange(true)) std::signal(SIGINT, noteSignal);
  return firstSignal != 0;
}

int stopSignal() { return firstSignal; }

void endIfOutputIsClosed() {
  pollfd output{STDOUT_FILENO, 0, 0};
  if (poll(&output, 1, 0) > 0 && (output.revents & POLLERR) != 0) endBy(SIGPIPE);
}

}  // namespace weft::cli
