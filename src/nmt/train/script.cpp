#include "train/script.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "options/values.h"
#include "text/files.h"
#include "text/tokens.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

constexpr size_t kMostPrinted = 200;

/// A file of that name, or else the program of that name on the PATH.
std::string programPath(const std::string& program) {
  const char* folders = std::getenv("PATH");
  if (fileExists(program) || program.find('/') != std::string::npos || !folders) return program;
  for (const std::string_view folder : splitAt(folders, ':')) {
    if (std::string path = std::string(folder) + '/' + program; isRegularFile(path)) return path;
  }
  return program;
}

bool isCommand(const std::string& program) {
  return program.find(' ') != std::string::npos && !fileExists(program);
}

std::string startOfOutput(int descriptor) {
  std::string printed;
  char chunk[4096];
  for (ssize_t count = 0; (count = read(descriptor, chunk, sizeof chunk)) != 0;) {
    if (count < 0 && errno != EINTR) break;
    if (count > 0 && printed.size() < kMostPrinted) printed.append(chunk, count);
  }
  return printed.substr(0, kMostPrinted);
}

struct Outcome {
  int status;
  std::string printed;
};

Outcome run(const std::string& program, std::vector<std::string> arguments) {
  if (isCommand(program)) {
    arguments.insert(arguments.begin(),
                     {"/bin/sh", "-c", std::string(trimmed(program)) + R"( "$@")", "sh"});
  } else {
    arguments.insert(arguments.begin(), programPath(program));
  }
  std::vector<char*> words(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) words[i] = arguments[i].data();

  int output[2];
  if (pipe2(output, O_CLOEXEC) != 0) throwSystemError("cannot run", program);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  // The standard input may be the corpus.
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&files, output[1], STDOUT_FILENO);
  pid_t child = 0;
  const int failure = posix_spawn(&child, words[0], &files, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  close(output[1]);
  std::string printed = startOfOutput(output[0]);
  close(output[0]);
  errno = failure;
  if (failure == ENOEXEC)
    throwError("cannot run {}: a script needs a first line such as #!/bin/sh", program);
  if (failure != 0) throwSystemError("cannot run", program);

  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return {status, std::move(printed)};
}

}  // namespace

void requireRunnable(const std::string& program) {
  const std::string command(trimmed(program));
  const std::string first = isCommand(program) ? command.substr(0, command.find(' ')) : program;
  if (!isCommand(program) || first.find_first_of("=$~'\"(\\;") == std::string::npos) {
    if (access(programPath(first).c_str(), X_OK) == 0) return;
    const int cause = errno;
    const bool isShellWord = isCommand(program) && first.find('/') == std::string::npos &&
                             run("command -v", {first}).status == 0;
    errno = cause;
    if (!isShellWord) throwSystemError("cannot run", program);
  }
}

double runScoringScript(const std::string& program, std::vector<std::string> arguments) {
  const auto [status, printed] = run(program, std::move(arguments));
  if (WIFSIGNALED(status)) throwError("{} was ended by signal {}", program, WTERMSIG(status));
  if (status != 0) throwError("{} failed with status {}", program, WEXITSTATUS(status));
  const std::optional<double> score = parseNumber(trimmed(printed));
  if (!score) throwError("{} must print one number, not '{}'", program, trimmed(printed));
  return *score;
}

}  // namespace weft::nmt
