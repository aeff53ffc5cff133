#pragma once

#include "exec/lowering/lowering.h"

namespace weft::exec {

/// Emits the kernels of one node whose inputs are stored. Pointwise nodes go through a Group
/// instead, and the planner runs hooks.
void lower(const Lowering& lowering, ir::Node& node);

/// Gives a node with an addend that value, and one without unspecified memory.
void prepareOutput(const Lowering& lowering, ir::Node& node);

/// The kernel of a Reduce node whose output is prepared.
kernel::Reduce reduceKernel(const ir::Node& node, const kernel::Map& source);

// products.cpp

/// Must be called, for all the products of a pass, before the first is lowered.
void announce(Notes& notes, const ir::Node& node);
/// False if the node reads that input only in its packed form, which a shared weight has anyway, or
/// in the 16 bits that a frozen parameter is kept in.
bool needsValue(const ir::Node& node, size_t input);
void lowerGemm(const Lowering& lowering, ir::Node& node);
void lowerPackedRows(const Lowering& lowering, ir::Node& node);
void lowerTopKLogSoftmax(const Lowering& lowering, ir::Node& node,
                         const kernel::Gemm* product = nullptr);

/// A product, and the nodes after it that its kernel computes too. Only the last is stored.
struct Epilogue {
  /// Takes the node that comes next, if it can.
  bool takes(const Lowering& lowering, ir::Node& reader);
  /// Whether it could share a launch with other products of the same left operand.
  bool canBeSibling(const Lowering& lowering) const;
  ir::Node& last() const { return *(cast ? cast : function ? function : product); }

  ir::Node* product;
  /// An activation or a TopKLogSoftmax, and then on a GPU a Cast to 16 bits. Either may be null.
  ir::Node* function = nullptr;
  ir::Node* cast = nullptr;
};
/// One that has taken a node, or several siblings.
void lowerProducts(const Lowering& lowering, std::span<const Epilogue> products);

// movement.cpp
void lowerView(const Lowering& lowering, ir::Node& node);
void lowerExpand(const Lowering& lowering, ir::Node& node);
void lowerAttentionGradients(const Lowering& lowering, ir::Node& node);
void lowerTranspose(const Lowering& lowering, ir::Node& node);
void lowerSlice(const Lowering& lowering, ir::Node& node);
void lowerPad(const Lowering& lowering, ir::Node& node);
void lowerPaste(const Lowering& lowering, ir::Node& node);
void lowerConcat(const Lowering& lowering, ir::Node& node);
void lowerGather(const Lowering& lowering, ir::Node& node);
void lowerScatterAdd(const Lowering& lowering, ir::Node& node);
void lowerScatter(const Lowering& lowering, ir::Node& node);
/// One, or on a GPU several siblings.
void lowerWriteRows(const Lowering& lowering, std::span<ir::Node* const> nodes);

// attention.cpp
void lowerAttention(const Lowering& lowering, ir::Node& node);
void lowerAttentionGrad(const Lowering& lowering, ir::Node& node);

// windows.cpp
void lowerConvolution(const Lowering& lowering, ir::Node& node);
void lowerInputGrad(const Lowering& lowering, ir::Node& node);
void lowerFilterGrad(const Lowering& lowering, ir::Node& node);
void lowerMaxPool(const Lowering& lowering, ir::Node& node);
void lowerMaxPoolGrad(const Lowering& lowering, ir::Node& node);

}  // namespace weft::exec
