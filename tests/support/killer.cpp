// For LD_PRELOAD: kills the process just before its $KILL_AT-th rename.
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

extern "C" int rename(const char* from, const char* to) {
  static long left = std::strtol(std::getenv("KILL_AT"), nullptr, 10);
  if (--left == 0) raise(SIGKILL);
  return static_cast<int>(syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, 0));
}
