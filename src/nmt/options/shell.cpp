// What the shell knows of the program: its completion and its man page.
#include <fmt/format.h>

#include "options/help.h"
#include "text/tokens.h"

namespace weft::nmt {
namespace {

constexpr std::string_view kCompletion =
    R"(# Completion of weft in bash, and in zsh after bashcompinit.
_weft() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} command=${{COMP_WORDS[1]}} choices=
  [[ $command == decode ]] && command=translate
  if ((COMP_CWORD == 1)); then
    choices='{} --help --version'
  elif [[ $word == -* ]]; then
    case $command in
{}    esac
  else
    case "$command ${{COMP_WORDS[COMP_CWORD - 1]}}" in
{}    esac
  fi
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}}
complete -o default -F _weft weft
)";

constexpr std::string_view kManualHead = R"(.TH WEFT 1 "" "weft {}" "User Commands"
.nh
.ad l
.SH NAME
weft \- train and run translation models
.SH SYNOPSIS
.B weft
.I command
.RI [ options ]
.SH DESCRIPTION
weft has Marian's options, log lines and model files.
The flag \fB\-\-some\-name\fR is also the key \fIsome\-name\fR of a YAML file given with \fB\-c\fR.
Results go to standard output, and the log to standard error.
.SH EXIT STATUS
0 on success, and 1 after an error.
Training that saved on SIGINT or SIGTERM exits with 130 or 143.
)";

std::string roff(std::string_view text) {
  return "\\&" + replaced(replaced(std::string(text), "\\", "\\e"), "-", "\\-");
}

/// The case of the completion script that offers the flag's choices.
std::string valueCaseOf(std::string_view command, const Flag& flag) {
  const std::string letter = flag.letter ? fmt::format(" | '{} -{}'", command, flag.letter) : "";
  return fmt::format("      '{} --{}'{}) choices='{}' ;;\n", command, flag.name, letter,
                     flag.domain.choices);
}

}  // namespace

std::string Options::completion() {
  std::vector<std::string_view> commands;
  std::string flagCases;
  std::string valueCases;
  for (const Command command : kCommands) {
    const std::string_view name = commands.emplace_back(nameOf(command));
    std::vector<std::string> flags;
    for (const FlagGroup& group : listedFlags(command)) {
      for (const Flag* flag : group.flags) {
        flags.push_back(fmt::format("--{}", flag->name));
        if (!flag->domain.choices.empty()) valueCases += valueCaseOf(name, *flag);
      }
    }
    flagCases += fmt::format("      {}) choices='{}' ;;\n", name, fmt::join(flags, " "));
  }
  return fmt::format(kCompletion, fmt::join(commands, " "), flagCases, valueCases);
}

std::string Options::manual() {
  std::string page = fmt::format(kManualHead, version());
  for (const Command command : kCommands) {
    page += fmt::format(".SH \"weft {}\"\n", nameOf(command));
    for (const std::string_view line : splitAt(introductionOf(command), '\n'))
      page += ".PP\n" + roff(trimmed(line)) + '\n';
    for (const FlagGroup& group : listedFlags(command)) {
      page += fmt::format(".SS {}\n", roff(group.title));
      for (const Flag* flag : group.flags) {
        page += fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(trimmed(synopsisOf(*flag))),
                            roff(fmt::to_string(fmt::join(descriptionOf(*flag), " "))));
      }
    }
  }
  return page;
}

}  // namespace weft::nmt
