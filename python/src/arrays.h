// Between NumPy's arrays and weft's tensors.
#pragma once

#include "value.h"

namespace weft::python {

/// A function of weft/_arrays.py.
nb::object arrayHelper(const char* name);

/// Both may give `kBool`.
Type typeNamed(nb::handle name);
Type typeOf(const DType& dtype);
/// The type to convert an Expr to, for which Python's own `float` means the graph's.
Type typeIn(const Locked& graph, const DType& dtype);

/// An array's elements, contiguous, in memory that lives as long as any copy of this.
struct Elements {
  Shape shape;
  bool isScalar;
  Type type;
  Ptr<const void> data;
  /// Whether they are a copy that was made for weft.
  bool isCopy;

  Ptr<inits::NodeInitializer> copier() const;
  /// Uses them in place where it can.
  Value constantOf(const Locked& graph, Type as, Kind kind) const;
};

/// `copy` is as in `Graph.constant`.
Elements elementsOf(const Operand& values, Type type, std::optional<bool> copy = {});
/// A copy of the values, as a node with elements of that type and kind takes them.
Elements assignedElementsOf(const Operand& values, Type stored, Kind kind);

Value constantOf(const Locked& graph, const Operand& values, Type type,
                 std::optional<bool> copy = {});
/// The operand itself if it is an Expr, and otherwise a constant in the type that it takes beside
/// `like`: floats take `like`'s float type, and so does everything if `like` has floats.
Value valueBeside(const Operand& operand, const Value& like);
/// Each operand as an Expr of the type that holds them all. If none is an Expr already,
/// `like` gives the graph.
std::vector<Value> valuesOfOneType(const char* call, const std::vector<Operand>& operands,
                                   std::optional<Value> like = {});
/// The operand as floats that go with `like`, or null.
Expr floatsBeside(const MaybeOperand& operand, const Value& like);
Expr attentionMaskOf(const MaybeOperand& mask, const Value& like);

Value engineIndicesOf(const char* call, const Value& integers);
/// The operand as the engine's indices. An array's are checked now against the extent, if there is
/// one, and an Expr's when the pass meets them.
Value indicesOf(const char* call, const Operand& operand, const Locked& graph,
                std::optional<int> extent = {}, std::optional<int64_t> ignored = {});

/// A NumPy array that keeps the tensor's memory alive. It is a copy where NumPy cannot read that.
nb::object arrayOf(const Tensor& tensor, Form form, const Locked& graph, bool isWritable);
/// A writable copy.
nb::object copyOf(const Tensor& tensor, Form form);

}  // namespace weft::python
