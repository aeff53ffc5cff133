// Between NumPy's arrays and weft's tensors.
#pragma once

#include <weft/graph.h>

#include "casters.h"

namespace weft::python {

Type typeOf(const DType& dtype);

/// An array's elements, contiguous, in memory that lives as long as any copy of this.
struct Elements {
  Shape shape;
  Type type;
  Ptr<const void> data;
  /// Whether they are a copy that was made for weft.
  bool isCopy;

  Ptr<inits::NodeInitializer> copier() const;
  /// Uses them in place where it can.
  Expr constantOf(ExpressionGraph& graph, Type as) const;
};

/// `copy` is as in `Graph.constant`.
Elements elementsOf(const Operand& values, Type type, std::optional<bool> copy = {});

/// The operand itself if it is an Expr, and otherwise a constant of `like`'s graph: of its type, or
/// of labels.
Expr exprOf(const Operand& operand, const Expr& like);
/// A constant of that type, which `isBoolean()` if the values are booleans.
Expr constantOf(ExpressionGraph& graph, const Operand& values, Type type,
                std::optional<bool> copy = {});
/// `preferred`, unless the values are integers that it would round: then their own type.
Type exactTypeOf(const Operand& values, Type preferred);
/// The type in which an Expr of type `own` is compared with the values.
Type comparedTypeOf(const Operand& values, Type own);
Expr attentionMaskOf(const Operand& mask, const Expr& like);
Elements indexElementsOf(const Operand& values);
/// A copy of the values, as a tensor of that type takes them.
Elements assignedElementsOf(const Operand& values, Type type);
Expr indicesOf(const Operand& operand, ExpressionGraph& graph);

/// A NumPy array that keeps the tensor's memory alive. It is a copy where NumPy cannot read that.
nb::object arrayOf(const Tensor& tensor, bool isWritable);

/// Lets go of the arrays that weft has finished with.
void releaseArrays();

}  // namespace weft::python
