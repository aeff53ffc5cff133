#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <tuple>

#include "exec/context.h"
#include "ir/node.h"

namespace weft::exec {

/// A weight that graphs on several threads use.
class SharedWeight {
 public:
  struct Source {
    Ptr<const void> data;
    Type type;
    size_t bytes;
    /// It lies in the file, and so would change with that.
    bool isMapped;
  };
  /// What the weight is read for: a right operand in that encoding, or else its plain value.
  struct Use {
    WeightEncoding encoding = kLosslessWeights;
    bool isTransposed = false;
  };
  /// The type of a Source that is the QuantizedMatrix which the use asks for.
  static constexpr Type kQuantized = Type::uint32;
  /// Gives the weight as it is stored if that suits the use, and otherwise in the parameter's type.
  using Reader = std::function<Source(Use use)>;

  /// The packed forms of all the weights of a store, on each device.
  class Arena {
   public:
    void* allocate(const Ptr<MemorySpace>& space, size_t bytes);
    size_t used();

   private:
    std::mutex mutex_;
    std::map<std::string, IPtr<Pool>> pools_;
    std::vector<MemoryPiece::PtrType> blocks_;
  };

  struct Packed {
    float* data;
    WeightEncoding encoding;
  };
  using Allocate = std::function<float*(size_t bytes)>;
  using Pack = std::function<Packed(const void* source, Type type, const Allocate& allocate)>;

  SharedWeight(Reader read, Ptr<Arena> arena) : read_(std::move(read)), arena_(std::move(arena)) {}

  /// Null unless the node is such a weight.
  static SharedWeight* of(const ir::Node& node);
  /// Makes the parameter this weight. It has no value until a node, or the program, needs one.
  static void attach(Ptr<SharedWeight> weight, ir::Node& parameter);

  /// The value in that memory, which is kept from now on.
  const void* value(MemorySpace& space);
  bool hasValue();
  /// The form that `pack` makes for that key and back end, at the first call.
  Packed packed(const ir::PackedForm::Key& key, Context& context, Use use, const Pack& pack);

 private:
  Reader read_;
  Ptr<Arena> arena_;
  std::mutex mutex_;
  Source kept_{};
  std::map<size_t, MemoryPiece::PtrType> keptOnGpus_;
  std::map<std::tuple<decltype(ir::Args::words), ir::PackedForm::Key::second_type, std::string>,
           Packed>
      forms_;
};

}  // namespace weft::exec
