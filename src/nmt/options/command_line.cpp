#include <CLI/CLI.hpp>

#include "options/flags.h"
#include "options/parsed/adapter.h"
#include "text/files.h"
#include "weft/error.h"

namespace weft::nmt {
namespace {

// CLI11 only cuts the line into flags and values, which are then checked like a config file's.
void declare(CLI::App& app, const Flag& flag) {
  std::string names = "--" + std::string(flag.name);
  if (flag.letter != 0) names += std::string(",-") + flag.letter;
  const std::string bare(flag.domain.kind == Kind::boolean ? "true" : flag.bare);
  CLI::Option* option = app.add_option(names)->default_str(bare);
  if (flag.domain.isRepeated) {
    option->expected(1)->take_all();
  } else if (flag.domain.list) {
    option->expected(bare.empty() ? 1 : 0, CLI::detail::expected_max_vector_size);
    option->allow_extra_args()->take_all();
    // An empty entry stands between the server's models, as one flag's values form an ensemble.
    option->inject_separator(&flag == findFlag(Command::serve, "models"));
  } else {
    option->expected(bare.empty() ? 1 : 0, 1)->take_last();
  }
}

[[noreturn]] void refuse(Command command, const std::string& argument) {
  if (argument.starts_with("--") && argument.size() > 2) {
    requireFlag(command, argument.substr(2, argument.find('=') - 2));
  }
  throwError(
      "unexpected argument '{}': each file or value follows a flag, such as -m; see weft {} --help",
      argument, nameOf(command));
}

void loadConfigs(Options& options) {
  if (options.command() == Command::vocab || options.get<bool>("help")) return;
  const auto files = options.getList<std::string>("config");
  for (const std::string& file : files) options.loadConfig(file);
  if (!files.empty() || options.command() != Command::train || options.get<bool>("no-reload"))
    return;
  if (const std::string saved = trainedModelOf(options) + ".yml"; fileExists(saved))
    options.loadSavedConfig(saved);
}

}  // namespace

Options Options::fromArguments(Command command, const std::vector<std::string>& arguments) {
  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  for (const Flag& flag : allFlags()) {
    if ((flag.commands & bitOf(command)) != 0) declare(app, flag);
  }
  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Error& error) {
    throwError("{}; see weft {} --help", error.what(), nameOf(command));
  }
  if (const auto extra = app.remaining(); !extra.empty()) refuse(command, extra.front());

  Options options(command);
  for (const CLI::Option* option : app.get_options()) {
    if (option->count() > 0) options.set(option->get_lnames().front(), option->reduced_results());
  }
  loadConfigs(options);
  return options;
}

}  // namespace weft::nmt
