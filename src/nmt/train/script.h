#pragma once

#include <string>
#include <vector>

namespace weft::nmt {

/// Runs a program and returns the number that it prints. A name with spaces that no file has is a
/// command for the shell. The arguments reach it as they are.
double runScoringScript(const std::string& program, std::vector<std::string> arguments);

/// Throws now what starting it would throw later.
void requireRunnable(const std::string& program);

}  // namespace weft::nmt
