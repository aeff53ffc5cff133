#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <vector>

#include "core/recycled.h"
#include "ir/op.h"
#include "weft/expr.h"
#include "weft/inits.h"

namespace weft::ir {

class Tape;
using Ref = IPtr<Node>;

/// Code that a node runs on the calling thread, with all its inputs stored.
class Hook {
 public:
  virtual ~Hook() = default;
  virtual void run(Node& node) = 0;
  virtual void differentiate(Gradient& /*g*/) {}
  /// Whether it may look at, or write to, other nodes' values.
  virtual bool isOpaque() const { return true; }
  /// What each run of a captured step has to do for it.
  virtual inits::Replay replay() const { return inits::Replay::appliesAgain; }
};

/// Whether a trainable node that no other uses is a root of `backward()`.
enum class RootRole : uint8_t {
  Candidate,
  Never,
  /// Only if there is no candidate.
  LastResort,
  /// Not if something else uses its second input, as the values of `topk` and their indices.
  UnlessIndicesUsed,
  /// Never; and its inputs count as used only if it is.
  Transparent,
};

/// The bytes of one of the structs in op.h.
class Args {
 public:
  Args() = default;
  template <class T>
  Args(const T& args) {
    static_assert(sizeof(T) <= sizeof words && alignof(T) == 1);
    std::memcpy(words.data(), &args, sizeof(T));
  }
  template <class T>
  T as() const {
    T args;
    std::memcpy(&args, words.data(), sizeof(T));
    return args;
  }
  bool operator==(const Args&) const = default;

  std::array<uint64_t, 4> words{};
};

/// The PointwiseArgs of each function of nodes alone. Arguments that have just been written field
/// by field take the CPU far longer to copy.
inline constexpr auto kArgsOfFunction = [] {
  static_assert(offsetof(PointwiseArgs, fn) == 24 && std::endian::native == std::endian::little);
  std::array<Args, kFnCount> table;
  for (int fn = 0; fn < kFnCount; ++fn) table[fn].words[3] = fn;
  return table;
}();

/// Weights in the layout of the back end's kernels, and the node's other such forms.
struct PackedForm final : Recycled<PackedForm> {
  /// The arguments of the kernel that reads it, and what else tells the forms apart: the kind of
  /// product, or a convolution's groups and the size that its images ask for.
  using Key = std::pair<Args, std::array<int64_t, 2>>;

  /// The back end's settings when it was made, and a number that no other form of the tape has.
  uint64_t settings, serial;
  Key key;
  const float* data;
  /// Only for what PackWeights made.
  WeightEncoding encoding;
  /// Null if it belongs to a shared weight.
  MemoryPiece::PtrType memory;
  std::unique_ptr<PackedForm> next;
};

/// A share of a node's gradient that waits to be merged with others; see ops/gemm.cpp.
struct DeferredProduct final : Recycled<DeferredProduct> {
  static constexpr size_t kCapacity = 32;
  Ref lefts[kCapacity];
  Ref rights[kCapacity];
  size_t count = 0;
  GemmArgs args;
};

/// A value of the graph. Edges and tapes count in `refs`; the program's Exprs count in `handle`.
struct Node final : Recycled<Node> {
  /// Defined in tape.h.
  inline Node(Tape& owner, Op kind, Type elementType, const Shape& extents);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  void retain() noexcept { ++refs; }
  void release() noexcept {
    if (--refs == 0 && !held()) destroy();
  }
  /// Takes no stack, however long a chain of nodes goes with this one.
  void destroy() noexcept;

  /// Whether the program holds an Expr of the node, and so can see the value and the gradient.
  bool held() const { return handle && handle->useCount() > 0; }
  /// Whether the value must stay, whatever other nodes need.
  bool kept() const {
    return op == Op::Param ? !isNarrow : pinned || memoized || plans > 0 || held();
  }
  /// When the program last replaced the value, or 0.
  uint64_t writtenAt() const {
    return std::max(op == Op::Param ? asOf : 0, storage ? storage->writtenAt() : 0);
  }
  bool isAlias() const;
  /// The Output node for that further result of its kernel, or null if there is none.
  Node* output(int number) const;
  /// Whether it is a Transpose of the last two axes alone.
  bool transposesMatrices() const;
  /// Whether it is a Cast from a 16-bit float to float32, in a graph that computes in float32.
  bool widens() const;
  /// Whether it is such a Cast the other way.
  bool narrows() const;
  size_t bytes() const { return static_cast<size_t>(count) * sizeOf(type); }
  template <class T = float>
  T* values() const {
    return reinterpret_cast<T*>(data);
  }

  /// The operands, and after them the addend if there is one.
  std::span<Node* const> inputs() const { return {inputs_, inputCount_}; }
  size_t operandCount() const { return inputCount_ - (hasAddend ? 1 : 0); }
  Node& input(size_t i) const { return *inputs_[i]; }
  void setInputs(std::span<const Ref> nodes) {
    if (nodes.size() > kInlineInputs) reserveInputs(nodes.size());
    Node** next = inputs_ + inputCount_;
    inputCount_ += nodes.size();
    for (const Ref& node : nodes) (*next++ = node.get())->retain();
  }
  /// Makes the value `addend` plus what the primitive computes.
  void setAddend(const Ref& addend);
  void dropInputs() noexcept;

  void bind(MemoryPiece::PtrType memory, uint8_t* start) {
    storage = std::move(memory);
    data = start;
  }
  void dropValue() noexcept;
  void dropValueIfUnneeded() noexcept {
    if (readers == 0 && done && data && !kept()) dropValue();
  }

  Op op;
  RootRole role = RootRole::Candidate;
  bool trainable = false;
  /// Built outside inference mode: it keeps its inputs, so that it can be differentiated.
  bool recorded = false;
  bool memoized = false;
  /// A memoized result that has been asked for since unused ones were last dropped.
  bool wasUsed = false;
  /// A parameter whose hook keeps it in a narrower type. Its value lasts only until its last read.
  bool isNarrow = false;
  /// A parameter to whose gradient a `backward()` has added since that was last zeroed.
  bool reached = false;
  bool checkpoint = false;
  /// Debugged or timed: it runs alone, between calls to the pass's observer.
  bool observed = false;
  /// The result of a public call, not a step inside one.
  bool exposed = false;
  /// Its elements are truth values: the result of a comparison, moved about or combined.
  bool isBoolean = false;
  bool hasAddend = false;
  /// It has run. Its value may be gone since, or never have been stored.
  bool done = false;
  /// The value is saved for `backward()`, or is a gradient that the program can ask for.
  bool pinned = false;
  /// The inputs are gone, so it is a leaf from now on.
  bool detached = false;
  bool cleared = false;
  /// `handle->children()` holds Exprs, which must go when the inputs do.
  bool handleHasChildren = false;
  /// Scratch for one walk over the tape, and false between walks.
  bool marked = false;
  /// One of a chain of Pads whose ranges cover the array once, so that none needs zeros or adds.
  bool isTile = false;

  uint32_t refs = 0;
  /// The reads by nodes that have yet to run.
  uint32_t readers = 0;
  /// The captured step that computes it, or 0. It then keeps its inputs, and outlives `clear()`.
  uint32_t capture = 0;
  /// How many captured steps need its value to stay where it is, through `clear()` too.
  uint32_t plans = 0;
  /// Where a planner looks first for what it knows of the node.
  mutable uint32_t note = 0;

  Type type;
  Shape shape;
  int64_t count;
  Args args;
  const char* label;
  size_t id = 0;
  /// Its place among all the nodes that the tape has had, and so above those of its inputs.
  uint64_t serial = 0;
  /// The time, on the clock of writes, as of which it reads its inputs: that of its first run, or
  /// for a step of a gradient that of the node that is differentiated. 0 until that is known.
  uint64_t asOf = 0;
  /// The stretch of the tape that lists it; 0 before any does.
  uint64_t epoch = 0;
  uint64_t hash = 0;
  Node* nextInBucket = nullptr;
  /// Links a node to its Output nodes, which it does not keep alive.
  Node* nextOutput = nullptr;

  MemoryPiece::PtrType storage;
  uint8_t* data = nullptr;
  /// The gradient so far, while one is being built.
  Ref adjoint;
  /// The gradient that the program sees. A parameter's is a leaf in its set's buffer.
  Ref grad;

  std::unique_ptr<Hook> hook;
  /// Only those of a constant, which last from pass to pass.
  std::unique_ptr<PackedForm> packed;
  std::unique_ptr<DeferredProduct> deferred;
  /// Owned by the node, and made only if the program is ever handed it.
  Chainable<Tensor>* handle = nullptr;

  /// Null once the graph is gone.
  Tape* tape;
  Node* previousAlive = nullptr;
  Node* nextAlive = nullptr;

 private:
  static constexpr size_t kInlineInputs = 6;
  ~Node();
  void reserveInputs(size_t inputCount);

  Node** inputs_ = inlineInputs_;
  uint32_t inputCount_ = 0;
  Node* inlineInputs_[kInlineInputs];
};

/// The node whose memory `node` is a view of, or else itself.
Node& viewedBy(Node& node);

/// An Error unless a captured node has a value that its plan has computed.
void requireResult(const Node& node);

/// `tanh [2, 3] "name" (id 4)`, for messages.
std::string describe(const Node& node);

}  // namespace weft::ir
