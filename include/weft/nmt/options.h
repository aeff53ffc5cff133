#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <vector>

namespace weft::nmt {

enum class Command {
  train,
  translate,
  score,
  vocab,
  convert,
  inspect,
  generate,
  serve,
  evaluate,
  distil
};

/// The settings of one command, under the names of its flags. A value that is set outranks the
/// config files, then comes what a model brings, and then the defaults. Names and values are
/// checked as they come in.
class Options {
 public:
  explicit Options(Command command) : command_(command) {}
  /// Marian's form, for `train`: names and values in turn, such as `"learn-rate", 0.01`.
  template <class Value, class... More>
  Options(const std::string& name, const Value& value, const More&... more) : Options(more...) {
    setAsMarian(name, value);
  }
  /// From the words after the command's name on a command line, and the config files they name.
  static Options fromArguments(Command command, const std::vector<std::string>& arguments);
  /// The text of `--help`.
  static std::string help(Command command);
  /// The program's completion script for bash, and its man page.
  static std::string completion();
  static std::string manual();

  Options& set(const std::string& name, const std::string& value);
  /// For booleans and integers too.
  Options& set(const std::string& name, double value);
  Options& set(const std::string& name, const std::vector<std::string>& values);
  Options& set(const std::string& name, std::initializer_list<std::string> values);
  /// Reads a YAML file, which outranks those read before it. The commands that use a trained
  /// model also take a config of `translate`, and skip what concerns only that.
  Options& loadConfig(const std::string& file);

  /// Reads the `MODEL.yml` that training left. It may have come with a download, so its scripts and
  /// output paths do not count, and are `unconfirmed` unless they are given in another way.
  Options& loadSavedConfig(const std::string& file);
  std::map<std::string, std::vector<std::string>> unconfirmed() const;

  /// For a model's own settings, which are options of `translate`, and skipped by a command that
  /// lacks them. The first value stays. One that is assumed only replaces the default.
  Options& inherit(const std::string& name, const std::vector<std::string>& values);
  Options& assume(const std::string& name, const std::string& value);
  /// Whether the value comes from `set`, or from `inherit`.
  bool isSet(const std::string& name) const { return set_.contains(name); }
  bool isInherited(const std::string& name) const;

  Command command() const { return command_; }
  /// Whether the value comes from `set`, a config file, a preset or `inherit`.
  bool has(const std::string& name) const;
  /// `T` is `bool`, `int`, `size_t`, `float` or `std::string`.
  template <class T>
  T get(const std::string& name) const;
  template <class T>
  std::vector<T> getList(const std::string& name) const;

  /// A config file that gives these options again, with or without those left at their defaults.
  std::string toYaml(bool withDefaults = true) const;

 private:
  Options() : Options(Command::train) {}
  void setAsMarian(const std::string& name, const std::string& value);
  void setAsMarian(const std::string& name, double value) { set(name, value); }
  void setAsMarian(const std::string& name, const std::vector<float>& values);

  Command command_;
  std::map<std::string, std::vector<std::string>> set_, configured_, inherited_, assumed_,
      withheld_;
};

/// Such as `0.1.0`.
std::string version();

}  // namespace weft::nmt
