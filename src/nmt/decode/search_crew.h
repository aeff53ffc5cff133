#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "model/system.h"

namespace weft::nmt {

/// Searches on all the threads that the options allow. Given enough lines, each thread has a graph
/// and a batch of its own; otherwise threads share the work of each step. Each GPU has a thread.
class SearchCrew {
 public:
  /// Appends the tasks of a line. They may append more when they finish.
  using Prepare = std::function<void(size_t line, std::deque<SearchTask>& tasks)>;

  SearchCrew(const System& system, const SearchOptions& options);

  /// Takes the lines in that order. `prepare` and the tasks are called on any thread.
  void run(const std::vector<size_t>& lines, const Prepare& prepare, const Poll& poll);

 private:
  struct Worker {
    Ptr<ExpressionGraph> graph;
    BeamSearch search;
  };

  const System& system_;
  SearchOptions options_;
  size_t gpus_;
  size_t threads_;
  SearchRoom room_;
  std::vector<Worker> workers_;
};

}  // namespace weft::nmt
