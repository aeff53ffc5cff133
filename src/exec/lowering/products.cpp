// Turns matrix products into kernels, alone or together with the node that reads them.
#include <array>
#include <utility>

#include "core/pages.h"
#include "core/shapes.h"
#include "core/stored_weights.h"
#include "exec/lowering/lower.h"
#include "exec/lowering/packing.h"
#include "exec/narrow_form.h"
#include "ir/tape.h"

namespace weft::exec {
namespace {

using ir::Node;
using ir::Op;

int64_t batchStrideOf(const Node& node, int64_t rows, int64_t columns) {
  return node.count == rows * columns ? 0 : rows * columns;
}

kernel::Matrix matrixOf(const Notes& notes, const Node& node, int64_t rows, int64_t columns,
                        bool transposed) {
  if (notes.isUntransposed(node)) transposed = !transposed;
  return {node.data, transposed ? 1 : columns, transposed ? rows : 1,
          batchStrideOf(node, rows, columns), node.type};
}

bool hasConstantWeights(const Node& product) {
  const auto args = product.args.as<ir::GemmArgs>();
  return args.encoding != kLosslessWeights ||
         (isConstantFor(product.input(1), product) && args.batch == 1);
}

/// Whether its kernel is the one that is made for such weights.
bool streamsWeights(const Lowering& lowering, const Node& product) {
  const auto args = product.args.as<ir::GemmArgs>();
  if (args.encoding != kLosslessWeights) return true;
  if (!hasConstantWeights(product) || args.transA ||
      lowering.notes.isUntransposed(product.input(0)))
    return false;
  const Arithmetic& arithmetic = lowering.context.arithmetic();
  if (lowering.context.gpuKernels()) return !arithmetic.allowsTf32;
  return arithmetic.isExact() && std::ranges::none_of(product.inputs(), isNarrowFloat, &Node::type);
}

/// On a GPU, weights that every product would round to 16 bits are kept so.
WeightEncoding packedEncodingOf(const Context& context, const ir::GemmArgs& args) {
  const Type type = context.arithmetic().operandType;
  if (args.encoding != kLosslessWeights || !context.gpuKernels() || !isNarrowFloat(type))
    return args.encoding;
  return type == Type::float16 ? kFloat16Weights : kBFloat16Weights;
}

/// The 16-bit type in which a GPU can store the product's result, or else float32.
Type narrowResultTypeOf(const Context& context, const Node& product) {
  const WeightEncoding encoding = product.args.as<ir::GemmArgs>().encoding;
  if (!context.gpuKernels()) return Type::float32;
  if (encoding == kLosslessWeights) return context.arithmetic().operandType;
  return encoding == kFloat16Weights ? Type::float16 : Type::float32;
}

kernel::PackWeights packWeightsKernel(const Context& context, const ir::GemmArgs& args,
                                      const float* data, Type type) {
  const std::optional<WeightEncoding> stored = storedEncodingOf(type);
  // Intgemm stores the transposed matrix.
  const bool runsAlongK = args.transB != stored.has_value();
  kernel::PackWeights pack{args.k,
                           args.n,
                           {data, runsAlongK ? 1 : args.n, runsAlongK ? args.k : 1},
                           stored.value_or(args.encoding),
                           args.quantizeRange};
  if (pack.encoding == kLosslessWeights)
    pack.encoding = context.kernels().losslessEncoding(data, pack.k * pack.n);
  if (!stored) return pack;
  context.space()->download(&pack.multiplier,
                            reinterpret_cast<const char*>(data) + pack.k * pack.n * sizeOf(type),
                            sizeof(float));
  if (!(pack.multiplier > 0))
    throwError("the weights have the quantization multiplier {}", pack.multiplier);
  return pack;
}

/// Rounds on the host, so that all devices get the same integers. They lie in `memory`.
kernel::PackWeights packQuantizedKernel(Context& context, const ir::GemmArgs& args,
                                        const void* data, Type type, MemoryPiece::PtrType& memory) {
  const QuantizedMatrix form = QuantizedMatrix::sized(args.k, args.n);
  if (type == SharedWeight::kQuantized) return {args.k, args.n, {data}, form.encoding()};
  MemorySpace& space = *context.space();
  const size_t bytes = form.words() * sizeof(uint32_t);
  Pages downloaded;
  if (!space.isHost()) {
    const size_t floatBytes = form.k * form.n * sizeOf(type);
    downloaded = allocatePages(floatBytes);
    space.download(downloaded.get(), data, floatBytes);
    data = downloaded.get();
  }
  memory = allocateAlone(*MemorySpace::host(), bytes);
  quantize(form, data, type, args.transB, context.threads(), memory->data());
  if (!space.isHost()) {
    const MemoryPiece::PtrType onHost = std::exchange(memory, context.allocateScratch(bytes));
    space.upload(memory->data(), onHost->data(), bytes);
  }
  return {args.k, args.n, {memory->data()}, form.encoding()};
}

ir::GemmArgs layoutOf(const ir::GemmArgs& args) {
  return {.n = args.n,
          .k = args.k,
          .transB = args.transB,
          .encoding = args.encoding,
          .quantizeRange = args.quantizeRange};
}

/// The two packed forms that a product's right operand can have.
enum ProductForm : int64_t { kFloatPanels, kEncodedWeights };

const ir::PackedForm& packedWeights(const Lowering& lowering, Node& b, const ir::GemmArgs& args) {
  MemoryPiece::PtrType quantized;
  const auto packOf = [&](const float* data, Type type) {
    return args.encoding == kNibbleWeights
               ? packQuantizedKernel(lowering.context, args, data, type, quantized)
               : packWeightsKernel(lowering.context, args, data, type);
  };
  return packedOnce(lowering, b, {layoutOf(args), {kEncodedWeights}}, true, packOf,
                    {args.encoding, args.transB});
}

/// With its right operand packed, if that pays, and as yet without an output.
kernel::Gemm gemmKernel(const Lowering& lowering, const Node& node) {
  const auto args = node.args.as<ir::GemmArgs>();
  Node& b = node.input(1);
  kernel::Gemm gemm{.m = args.m,
                    .n = args.n,
                    .k = args.k,
                    .a = matrixOf(lowering.notes, node.input(0), args.m, args.k, args.transA),
                    .b = matrixOf(lowering.notes, b, args.k, args.n, args.transB),
                    .cRowStride = args.n,
                    .alpha = args.scale,
                    .accumulate = node.hasAddend,
                    .bias = node.operandCount() == 3 ? node.input(2).values() : nullptr,
                    .batch = args.batch};
  if (gemm.bias && isNarrowFloat(node.input(2).type)) gemm.biasType = node.input(2).type;
  const NarrowForm* narrow = narrowOperand(node, 1);
  if (narrow) {
    gemm.b.data = narrow->memory->data();
    gemm.b.type = narrow->type;
  }
  if (args.encoding == kLosslessWeights) lowering.context.arithmetic().applyTo(gemm);
  if (gemm.b.batchStride != 0) return gemm;

  if (streamsWeights(lowering, node)) {
    ir::GemmArgs ofWeights = args;
    ofWeights.encoding = packedEncodingOf(lowering.context, args);
    const ir::PackedForm& form = packedWeights(lowering, b, ofWeights);
    gemm.weights = form.data;
    gemm.encoding = form.encoding;
    return gemm;
  }
  // Packing costs as much as multiplying a few rows, so only short products need to share it.
  constexpr int kShort = 256;
  const bool isConstant = isConstantFor(b, node);
  const bool isShared = args.m <= kShort && b.count > 1024 &&
                        (lowering.notes[b].productReaders > 1 || lowering.notes.isPacked(b));
  // A GPU has to round it apart from the product anyway.
  const bool isRounded = lowering.context.gpuKernels() && isNarrowFloat(gemm.operandType) &&
                         gemm.b.type != gemm.operandType;
  if (!isConstant && !isShared && !isRounded && !lowering.region) return gemm;
  gemm.packedB = packedOnce(lowering, b, {layoutOf(args), {kFloatPanels}}, isConstant,
                            [&](const float* data, Type) {
                              kernel::Matrix own = gemm.b;
                              if (!narrow) own.data = data;
                              return kernel::Pack{gemm.k, gemm.n, own, gemm.operandType};
                            })
                     .data;
  return gemm;
}

void endRead(Notes& notes, const Node& b, const kernel::Gemm& gemm) {
  if (gemm.b.batchStride == 0 && --notes[b].productReaders == 0) notes.dropPackedForms(b);
}

bool isActivation(const Node& node) {
  return node.op == Op::Pointwise &&
         kArity[static_cast<int>(node.args.as<ir::PointwiseArgs>().fn)] == 1;
}

}  // namespace

void announce(Notes& notes, const Node& node) {
  const auto args = node.args.as<ir::GemmArgs>();
  if (batchStrideOf(node.input(1), args.k, args.n) == 0) ++notes[node.input(1)].productReaders;
  if (args.encoding != kLosslessWeights) return;
  const auto countReader = [&](const Node& operand, int rows, int columns) {
    const bool fits =
        notes.canBeFolded(operand) && operand.shape[-2] == rows && operand.shape[-1] == columns;
    if (fits) ++notes[operand].matrixReaders;
  };
  countReader(node.input(0), args.transA ? args.k : args.m, args.transA ? args.m : args.k);
  countReader(node.input(1), args.transB ? args.n : args.k, args.transB ? args.k : args.n);
}

bool needsValue(const Node& node, size_t input) {
  if (narrowOperand(node, input)) return false;
  if (input != 1 || node.input(1).op != Op::Param) return true;
  return node.op != Op::PackedRows && (node.op != Op::Gemm || !hasConstantWeights(node));
}

void lowerGemm(const Lowering& lowering, Node& node) {
  prepareOutput(lowering, node);
  kernel::Gemm gemm = gemmKernel(lowering, node);
  gemm.c = node.values();
  lowering.emit(gemm);
  endRead(lowering.notes, node.input(1), gemm);
}

void lowerPackedRows(const Lowering& lowering, Node& node) {
  const auto args = node.args.as<ir::GemmArgs>();
  const ir::PackedForm& form = packedWeights(lowering, node.input(1), args);
  lowering.allocate(node);
  lowering.emit(kernel::UnpackColumns{args.k, args.n, args.m, form.data, form.encoding,
                                      node.input(0).values<uint32_t>(), node.values()});
}

void lowerTopKLogSoftmax(const Lowering& lowering, Node& node, const kernel::Gemm* product) {
  lowering.allocate(node);
  const Node& logits = node.input(0);
  const float* excluded = nullptr;
  const Node* asked = nullptr;
  for (size_t i = 1; i < node.operandCount(); ++i) {
    if (node.input(i).type == Type::uint32) {
      asked = &node.input(i);
    } else {
      excluded = node.input(i).values();
    }
  }
  const int64_t askedCount = asked ? asked->shape.back() : 0;
  const RequiredOutput<uint32_t> positions(lowering, node, 1, node.count * sizeof(uint32_t));
  lowering.emit(kernel::TopKLogSoftmax{rowCount(node.shape), logits.shape.back(),
                                       node.shape.back() - askedCount, logits.values(), product,
                                       excluded, asked ? asked->values<uint32_t>() : nullptr,
                                       askedCount, node.values(), positions});
}

bool Epilogue::takes(const Lowering& lowering, Node& reader) {
  const Node& value = last();
  if (value.readers != 1 || value.kept() || value.data || product->hasAddend || value.observed ||
      reader.observed || reader.inputs().empty() || &reader.input(0) != &value)
    return false;
  if (cast || (function && function->op == Op::TopKLogSoftmax)) return false;
  if (reader.narrows() && reader.type == narrowResultTypeOf(lowering.context, *product)) {
    cast = &reader;
  } else if (!function && (reader.op == Op::TopKLogSoftmax || isActivation(reader)) &&
             streamsWeights(lowering, *product)) {
    function = &reader;
  }
  return &last() == &reader;
}

bool Epilogue::canBeSibling(const Lowering& lowering) const {
  return lowering.context.gpuKernels() && streamsWeights(lowering, *product) &&
         !product->hasAddend && !product->observed && !product->memoized &&
         last().op != Op::TopKLogSoftmax;
}

void lowerProducts(const Lowering& lowering, std::span<const Epilogue> products) {
  std::array<kernel::Gemm, kernel::kMostSiblings> kernels;
  for (size_t i = 0; i < products.size(); ++i)
    kernels[i] = gemmKernel(lowering, *products[i].product);
  if (products[0].last().op == Op::TopKLogSoftmax) {
    lowerTopKLogSoftmax(lowering, products[0].last(), kernels.data());
  } else {
    for (size_t i = 0; i < products.size(); ++i) {
      const auto& [product, function, cast] = products[i];
      lowering.allocate(products[i].last());
      kernels[i].c = products[i].last().values();
      if (function) kernels[i].activation = function->args.as<ir::PointwiseArgs>().fn;
      if (cast) kernels[i].cType = cast->type;
    }
    lowering.emitSiblings<kernel::Gemm>(std::span(kernels).first(products.size()));
  }
  for (size_t i = 0; i < products.size(); ++i)
    endRead(lowering.notes, products[i].product->input(1), kernels[i]);
}

}  // namespace weft::exec
