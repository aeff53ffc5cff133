#pragma once

#include <filesystem>

#include "support/fixture.h"

namespace weft::test {

inline Lines operator+(Lines flags, const Lines& more) {
  flags.insert(flags.end(), more.begin(), more.end());
  return flags;
}

class Runs : public Toy {
 protected:
  static Lines logged(const std::string& part) {
    Lines lines = linesOf(contentsOf("train.log"));
    std::erase_if(lines, [&](const std::string& line) { return !mentions(line, {part}); });
    return lines;
  }

  /// The last value that train.log has for a metric.
  static double validated(const std::string& metric) {
    const std::string line =
        logged(" : " + metric + " : ").at(logged(" : " + metric + " : ").size() - 1);
    return std::stod(line.substr(line.find(metric + " : ") + metric.size() + 3));
  }

  /// Of a fresh run, which saves nothing.
  static std::vector<nmt::Update> updates(const Lines& flags) {
    nmt::Trainer trainer(training(flags + Lines{"--no-reload"}));
    std::vector<nmt::Update> all;
    while (auto update = trainer.step()) all.push_back(std::move(*update));
    return all;
  }

  static Floats costs(const Lines& flags) {
    Floats all;
    for (const nmt::Update& update : updates(Lines{"--after", "8u"} + flags))
      all.push_back(static_cast<float>(update.cost));
    return all;
  }

  /// All of a model's parameters, or with `name` one item.
  static Floats weightsIn(const std::string& file, const std::string& name = "") {
    Floats values;
    for (const io::Item& item : io::loadItems(file)) {
      if (item.type != Type::float32 || (!name.empty() && item.name != name)) continue;
      const auto* first = reinterpret_cast<const float*>(item.data());
      values.insert(values.end(), first, first + item.shape.elements());
    }
    EXPECT_FALSE(values.empty()) << file;
    return values;
  }

  static void writeValidationSet(size_t lines = 30) {
    write("valid.src", joined(sources(lines, 4)));
    write("valid.trg", joined(capitals(sources(lines, 4))));
    write("toy.yml", contentsOf("toy.yml") + "valid-sets: [valid.src, valid.trg]\n");
  }

  /// A path from the folder of the test's program.
  static std::string beside(const std::string& file) {
    return std::filesystem::canonical("/proc/self/exe").parent_path() / file;
  }

  static bool hasMpi() {
    return shell("command -v mpirun").status == 0 &&
           std::filesystem::exists(beside("../lib/libweft_mpi.so"));
  }

  /// The start of a command that runs on so many processes, over shared memory and loopback.
  static std::string ranks(int count) {
    return "mpirun --allow-run-as-root --oversubscribe --mca pml ob1 --mca btl self,vader --mca "
           "oob_tcp_if_include lo --bind-to none -n " +
           std::to_string(count) + ' ';
  }

  /// Each word with the one at its place.
  static std::string diagonal(const std::string& line) {
    std::string points;
    for (size_t i = 0; 2 * i < line.size(); ++i)
      points += std::to_string(i) + '-' + std::to_string(i) + ' ';
    return points;
  }

  template <class Make>
  static std::string writeForEachLine(const std::string& file, const Make& make) {
    Lines lines = linesOf(contentsOf("train.src"));
    for (std::string& line : lines) line = make(line);
    return write(file, joined(lines));
  }
};

}  // namespace weft::test
