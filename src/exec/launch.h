#pragma once

#include "exec/resources.h"

namespace weft::exec {

/// Computes one node whose inputs are stored. Pointwise nodes go through a Group instead.
void launch(const Resources& resources, ir::Node& node);

/// Gives a node with an addend that value, and one without unspecified memory.
void prepareOutput(const Resources& resources, ir::Node& node);

/// The kernel of a Reduce node whose output is prepared.
kernel::Reduce reduceKernel(const ir::Node& node, const kernel::Map& source);

// launch_products.cpp

/// Must be called, for all the nodes of a pass, before the first is launched.
void announce(const ir::Node& node);
/// False if the node reads that input only in its packed form, which a shared weight has anyway.
bool needsValue(const ir::Node& node, size_t input);
void launchGemm(const Resources& resources, ir::Node& node);
void launchPackedRows(const Resources& resources, ir::Node& node);
void launchTopKLogSoftmax(const Resources& resources, ir::Node& node,
                          const kernel::Gemm* product = nullptr);
/// Whether one kernel can compute both, and need not store the product.
bool isEpilogue(const Context& context, const ir::Node& product, const ir::Node& reader);
void launchWithEpilogue(const Resources& resources, ir::Node& product, ir::Node& reader);

// launch_movement.cpp
void launchView(ir::Node& node);
void launchExpand(const Resources& resources, ir::Node& node);
void launchTranspose(const Resources& resources, ir::Node& node);
void launchSlice(const Resources& resources, ir::Node& node);
void launchPad(const Resources& resources, ir::Node& node);
void launchPaste(const Resources& resources, ir::Node& node);
void launchConcat(const Resources& resources, ir::Node& node);
void launchGather(const Resources& resources, ir::Node& node);
void launchScatterAdd(const Resources& resources, ir::Node& node);
void launchScatter(const Resources& resources, ir::Node& node);

// launch_windows.cpp
void launchConvolution(const Resources& resources, ir::Node& node);
void launchFilterGrad(const Resources& resources, ir::Node& node);
void launchMaxPool(const Resources& resources, ir::Node& node);
void launchMaxPoolGrad(const Resources& resources, ir::Node& node);

}  // namespace weft::exec
