#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

namespace weft::nmt {

/// Puts records in the order of their keys. What exceeds the memory waits in a temporary file,
/// which has no name and so cannot be left behind.
class ExternalSort {
 public:
  ExternalSort(size_t memoryBytes, std::string folder);

  void add(uint64_t key, std::string bytes);
  /// After the last `add`. False at the end.
  bool next(std::string& bytes);

 private:
  struct Record {
    uint64_t key = 0;
    std::string bytes;
  };
  /// A sorted stretch of the file, of which `front` and `buffer` have been read.
  struct Run {
    size_t offset, end;
    Record front;
    std::string buffer;
    size_t taken = 0;
  };

  void spill();
  void read(Run& run, void* to, size_t count) const;
  bool advance(Run& run) const;
  void finishAdding();

  size_t memoryBytes_;
  std::string folder_;
  /// Once sorted, the first comes last.
  std::vector<Record> records_;
  size_t heldBytes_ = 0;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
  /// Once adding is over, a heap.
  std::vector<Run> runs_;
  bool isAdding_ = true;
};

}  // namespace weft::nmt
