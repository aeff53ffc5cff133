// Matrix products through cuBLASLt. It reads matrices by columns, so it is given c' = b' * a'.
#include <array>
#include <bit>

#include "backend/cuda/operands.h"

namespace weft::kernel::cuda {
namespace {

// What NVIDIA recommends for Hopper.
constexpr uint64_t kWorkspaceBytes = uint64_t{32} << 20;
// Some of its kernels have the batch on an axis of the grid that ends there.
constexpr int64_t kLargestBatch = 65535;

/// The power of two, up to 256, that divides the address of every line.
uint32_t alignmentOf(const Lines& m) {
  const uintptr_t bits = reinterpret_cast<uintptr_t>(m.data) | m.lead * m.elementSize() |
                         m.batchStride * m.elementSize() | 256;
  return uint32_t{1} << std::countr_zero(bits);
}

Lines fromMatrix(Lines m, int64_t first) {
  m.data = static_cast<const char*>(m.data) + first * m.batchStride * m.elementSize();
  return m;
}

/// One call of cuBLASLt.
class Product {
 public:
  Product(const Stream& stream, const Lines& a, const Lines& b, const Lines& c, int32_t batch,
          bool allowsTf32)
      : blas_(stream.blas), operands_{b, a, c} {
    const bool usesTf32 = allowsTf32 && stream.isAmpereOrLater;
    check(cublasLtMatmulDescInit(
        &operation_, usesTf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, CUDA_R_32F));
    set(CUBLASLT_MATMUL_DESC_TRANSA, int32_t{b.areRows ? CUBLAS_OP_N : CUBLAS_OP_T});
    set(CUBLASLT_MATMUL_DESC_TRANSB, int32_t{a.areRows ? CUBLAS_OP_N : CUBLAS_OP_T});
    for (int i = 0; i < 3; ++i) {
      const Lines& m = operands_[i];
      check(cublasLtMatrixLayoutInit(&layouts_[i], m.type, m.length, m.count, m.lead));
      if (batch == 1) continue;
      check(cublasLtMatrixLayoutSetAttribute(&layouts_[i], CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
                                             &batch, sizeof batch));
      check(cublasLtMatrixLayoutSetAttribute(&layouts_[i],
                                             CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                             &m.batchStride, sizeof m.batchStride));
    }
    check(cublasLtMatmulPreferenceInit(&preference_));
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kWorkspaceBytes);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignmentOf(b));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignmentOf(a));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignmentOf(c));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignmentOf(c));
  }

  /// False if there is no kernel with that epilogue for these operands.
  bool choose(const float* bias, bool relu) {
    const cublasLtEpilogue_t withBias = relu ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS;
    const cublasLtEpilogue_t without = relu ? CUBLASLT_EPILOGUE_RELU : CUBLASLT_EPILOGUE_DEFAULT;
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, static_cast<uint32_t>(bias ? withBias : without));
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
    int found = 0;
    const cublasStatus_t status =
        cublasLtMatmulAlgoGetHeuristic(blas_, &operation_, &layouts_[0], &layouts_[1], &layouts_[2],
                                       &layouts_[2], &preference_, 1, &choice_, &found);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED) check(status);
    return status == CUBLAS_STATUS_SUCCESS && found > 0;
  }

  void run(Stream& stream, float alpha, float beta) {
    void* c = const_cast<void*>(operands_[2].data);
    const size_t bytes = choice_.workspaceSize;
    check(cublasLtMatmul(blas_, &operation_, &alpha, operands_[0].data, &layouts_[0],
                         operands_[1].data, &layouts_[1], &beta, c, &layouts_[2], c, &layouts_[2],
                         &choice_.algo, stream.scratch<uint8_t>(static_cast<int64_t>(bytes)), bytes,
                         nullptr));
  }

 private:
  template <class T>
  void set(cublasLtMatmulDescAttributes_t attribute, T value) {
    check(cublasLtMatmulDescSetAttribute(&operation_, attribute, static_cast<const void*>(&value),
                                         sizeof(T)));
  }
  template <class T>
  void prefer(cublasLtMatmulPreferenceAttributes_t attribute, T value) {
    check(cublasLtMatmulPreferenceSetAttribute(&preference_, attribute, &value, sizeof value));
  }

  cublasLtHandle_t blas_;
  std::array<Lines, 3> operands_;
  cublasLtMatmulDescOpaque_t operation_{};
  cublasLtMatrixLayoutOpaque_t layouts_[3]{};
  cublasLtMatmulPreferenceOpaque_t preference_{};
  cublasLtMatmulHeuristicResult_t choice_{};
};

/// `c = (keeps ? c : 0) + bias`, where the bias may be null.
void addBias(float* c, int64_t rows, const Gemm& g, bool keeps) {
  forEach(rows * g.n, [=] __device__(int64_t i) {
    float& value = c[i / g.n * g.cRowStride + i % g.n];
    value = (keeps ? value : 0) + (g.bias ? g.bias[i % g.n] : 0);
  });
}

void activate(Stream& stream, float* c, int64_t count, Fn activation) {
  if (activation == Fn::Identity) return;
  const Operand input{c};
  const Instruction instruction{activation, {}, c};
  run(stream, Map{count, {&input, 1}, {&instruction, 1}});
}

}  // namespace

// Of the activations only ReLU is fused: cuBLASLt's GELU is the approximation by tanh.
void run(Stream& stream, const Gemm& g) {
  if (g.batch * g.m * g.n == 0) return;
  if (g.k == 0) {
    addBias(g.c, g.batch * g.m, g, g.accumulate);
    return activate(stream, g.c, g.m * g.n, g.activation);
  }
  const bool hasHalfWeights = g.weights && g.encoding == kFloat16Weights;
  const Type operandType = hasHalfWeights ? Type::float16 : g.operandType;
  const Lines a = rounded(stream, linesOf(g.a, g.m, g.k), g.batch, operandType);
  const Lines b = g.weights || g.packedB
                      ? packedLines(stream, g)
                      : rounded(stream, linesOf(g.b, g.k, g.n), g.batch, operandType);
  const bool isRelu = g.activation == Fn::Relu;
  const bool isBiasAligned = reinterpret_cast<uintptr_t>(g.bias) % sizeof(Quad) == 0;
  for (int64_t first = 0; first < g.batch; first += kLargestBatch) {
    const auto batch = static_cast<int32_t>(std::min(kLargestBatch, g.batch - first));
    float* c = g.c + first * g.m * g.cRowStride;
    const Lines result{c, CUDA_R_32F, true, g.m, g.n, g.cRowStride, g.m * g.cRowStride};
    Product product(stream, fromMatrix(a, first), fromMatrix(b, first), result, batch,
                    g.allowsTf32);
    const bool isFused = isBiasAligned && product.choose(g.bias, isRelu);
    if (!isFused && !product.choose(nullptr, false))
      throwError("cuBLASLt has no kernel for [{}, {}] times [{}, {}]", g.m, g.k, g.k, g.n);
    product.run(stream, g.alpha, g.accumulate ? 1 : 0);
    if (g.bias && !isFused) addBias(c, batch * g.m, g, true);
    if (!isRelu || !isFused) activate(stream, c, g.m * g.n, g.activation);
  }
}

}  // namespace weft::kernel::cuda
