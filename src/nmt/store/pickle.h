// Python's pickles, read as data: a call is recorded, and never made.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace weft::nmt {

struct Pickled {
  enum class Kind { other, number, text, list, name, call, reference };

  Kind kind = Kind::other;
  int64_t number = 0;
  /// Of a name: `module.name`.
  std::string text;
  /// A list's or a tuple's entries; a dictionary's keys and values in turn. A call has them if it
  /// makes a dictionary.
  std::vector<const Pickled*> entries;
  /// What a call calls, and with what. A reference to outside data has the arguments alone.
  const Pickled* callee = nullptr;
  const Pickled* arguments = nullptr;
};

/// Owns what it reads. Errors give the cause alone.
class Unpickler {
 public:
  /// Takes one pickle off the front of `bytes`.
  const Pickled& read(std::string_view& bytes);

 private:
  std::deque<Pickled> values_;
};

}  // namespace weft::nmt
