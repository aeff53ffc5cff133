// The weft program: picks the command, and turns errors and signals into exit statuses.
#include <csignal>
#include <iostream>
#include <map>
#include <new>

#include "server.h"
#include "signals.h"
#include "weft/nmt.h"

namespace {

using weft::nmt::Command;
using weft::nmt::Options;

constexpr const char* kUsage =
    R"(weft runs and trains translation models, with Marian's options and files.

Usage: weft COMMAND [options]

Commands:
  translate   Translate text or documents (also: decode)
  serve       Serve translations, with a web page and an API
  generate    Run a language model on a prompt, or chat with it
  train       Train or fine-tune a model, or resume its training
  evaluate    Measure translations or models by BLEU and chrF
  distil      Train a small, fast model on a larger one's translations
  convert     Write a model as .npz, .bin, or a folder for Hugging Face or Firefox
  inspect     Describe a model, and check that its files fit together
  score       Score given translations
  vocab       List the words of a text as a vocabulary

'weft COMMAND --help' lists a command's options, and 'weft --version' prints the version.
'weft --completion' prints a completion script for bash, and 'weft --manual' a man page.
)";

int runTraining(const Options& options) {
  constexpr int kSignalStatus = 128;
  const auto run = options.command() == Command::train ? weft::nmt::train : weft::nmt::distil;
  if (run(options, weft::cli::isAskedToStop)) return 0;
  const int signal = weft::cli::stopSignal();
  return kSignalStatus + (signal != 0 ? signal : SIGTERM);  // or another rank's
}

int print(const std::string& text) {
  if (!(std::cout << text << std::flush)) weft::throwError("cannot write to stdout");
  return 0;
}

int printVersion() { return print("weft " + weft::nmt::version() + '\n'); }

int execute(const Options& options) {
  const Command command = options.command();
  if (options.get<bool>("help")) return print(Options::help(command));
  if (options.get<bool>("version")) return printVersion();
  if (command == Command::vocab) {
    weft::nmt::listWords(options);
    return 0;
  }
  if (const auto dump = options.get<std::string>("dump-config"); dump != "false") {
    return print(options.toYaml(dump == "full"));
  }
  if (command == Command::train || command == Command::distil) return runTraining(options);
  if (command == Command::translate) weft::nmt::Translator(options).run();
  if (command == Command::serve) weft::server::serve(options, weft::cli::isAskedToStop);
  if (command == Command::generate) weft::nmt::Generator(options).run();
  if (command == Command::score) weft::nmt::Scorer(options).run();
  if (command == Command::evaluate) evaluate(options);
  if (command == Command::convert) convertModel(options);
  if (command == Command::inspect) inspectModel(options);
  return 0;
}

int dispatch(const std::vector<std::string>& arguments) {
  const std::map<std::string, Command> commands = {
      {"train", Command::train},      {"translate", Command::translate},
      {"decode", Command::translate}, {"score", Command::score},
      {"vocab", Command::vocab},      {"convert", Command::convert},
      {"inspect", Command::inspect},  {"generate", Command::generate},
      {"serve", Command::serve},      {"evaluate", Command::evaluate},
      {"distil", Command::distil},    {"distill", Command::distil}};
  if (arguments.empty()) {
    std::cerr << kUsage;
    return 1;
  }
  const std::string& name = arguments.front();
  if (name == "--help" || name == "-h" || name == "help") return print(kUsage);
  if (name == "--version") return printVersion();
  if (name == "--completion") return print(Options::completion());
  if (name == "--manual") return print(Options::manual());
  if (!commands.contains(name)) {
    weft::throwError(
        "weft has no command '{}'; choose translate, serve, generate, train, evaluate, distil, "
        "convert, inspect, score or vocab",
        name);
  }
  return execute(
      Options::fromArguments(commands.at(name), {arguments.begin() + 1, arguments.end()}));
}

}  // namespace

int main(int argc, char** argv) {
  weft::cli::handleSignals();
  try {
    return dispatch({argv + 1, argv + argc});
  } catch (const std::bad_alloc&) {
    std::cerr << "Error: out of memory\n";
  } catch (const std::exception& error) {
    weft::cli::endIfOutputIsClosed();
    std::cerr << "Error: " << error.what() << '\n';
  }
  return 1;
}
