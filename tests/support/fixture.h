// Scratch files, a toy translation task, and running the weft program.
#pragma once

#include <gtest/gtest.h>
#include <weft/nmt.h>

#include <string>
#include <vector>

#include "support/files.h"
#include "support/graphs.h"

namespace weft::test {

using Lines = std::vector<std::string>;

Lines linesOf(const std::string& text);
std::string joined(const Lines& lines);

/// The two texts must have the same words, and numbers within the tolerance.
testing::AssertionResult areAlike(const Lines& actual, const Lines& expected, double tolerance);

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

/// Runs in a scratch folder of its own.
class Scratch : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  /// Returns `file`.
  static std::string write(const std::string& file, const std::string& contents);
  /// A shell command in which `weft` is the program under test.
  static Outcome shell(const std::string& command);
  /// The lines that such a command prints; it must succeed.
  static Lines printed(const std::string& command);

 private:
  std::string before_;
  TemporaryFolder folder_;
};

/// The task is to put letters into capitals. Each test finds `train.src`, `train.trg` and
/// `toy.yml`, the config of a tiny model.
class Toy : public Scratch {
 protected:
  void SetUp() override;

  static Lines sources(size_t count, unsigned seed);
  static Lines capitals(Lines lines);

  /// `toy.yml` with these flags.
  static nmt::Options training(const Lines& flags = {});
  static void train(const Lines& flags = {});
  /// For the trained model.
  static nmt::Options translating(const Lines& flags = {});
  static nmt::Options scoring(const Lines& flags = {});
};

}  // namespace weft::test
