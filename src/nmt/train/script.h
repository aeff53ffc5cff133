#pragma once

#include <string>
#include <vector>

namespace weft::nmt {

/// Runs a program, without a shell, and returns the number that it prints.
double runScoringScript(const std::string& program, std::vector<std::string> arguments);

/// Throws now what starting it would throw later.
void requireRunnable(const std::string& program);

}  // namespace weft::nmt
