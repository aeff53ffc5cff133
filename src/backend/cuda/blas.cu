// Calls cuBLASLt. It reads matrices by columns, so it is given c' = b' * a'.
#include <array>
#include <bit>

#include "backend/cuda/products.h"

namespace weft::kernel::cuda {
namespace {

// What NVIDIA recommends for Hopper.
constexpr uint64_t kWorkspaceBytes = uint64_t{32} << 20;

cudaDataType dataTypeOf(Type type) {
  if (type == Type::float16) return CUDA_R_16F;
  return type == Type::bfloat16 ? CUDA_R_16BF : CUDA_R_32F;
}

/// The library makes its descriptors itself, since a later one has larger ones than the header.
template <class Opaque, cublasStatus_t (*kDestroy)(Opaque*)>
struct Descriptor {
  Descriptor() = default;
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (own) kDestroy(own);
  }
  operator Opaque*() const { return own; }

  Opaque* own = nullptr;
};

class BlasCall {
 public:
  BlasCall(Stream& stream, const BlasProduct& product)
      : stream_(stream), product_(product), operands_{product.b, product.a, product.c} {
    check(cublasLtMatmulDescCreate(
        &operation_.own, product.usesTf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F,
        CUDA_R_32F));
    set(CUBLASLT_MATMUL_DESC_TRANSA, int32_t{product.b.areRows ? CUBLAS_OP_N : CUBLAS_OP_T});
    set(CUBLASLT_MATMUL_DESC_TRANSB, int32_t{product.a.areRows ? CUBLAS_OP_N : CUBLAS_OP_T});
    for (int i = 0; i < 3; ++i) {
      const Lines& m = operands_[i];
      check(cublasLtMatrixLayoutCreate(&layouts_[i].own, dataTypeOf(m.type), m.length, m.count,
                                       m.lead));
      if (product.batch == 1) continue;
      check(cublasLtMatrixLayoutSetAttribute(layouts_[i], CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
                                             &product.batch, sizeof product.batch));
      check(cublasLtMatrixLayoutSetAttribute(layouts_[i],
                                             CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                             &m.batchStride, sizeof m.batchStride));
    }
  }

  /// The heuristic's kernels, best first. There may be none with an epilogue.
  std::vector<Device::ProductChoice> candidates(bool addsBias) {
    constexpr int kWanted = 4;
    setEpilogue(addsBias);
    Descriptor<cublasLtMatmulPreferenceOpaque_t, cublasLtMatmulPreferenceDestroy> preference;
    check(cublasLtMatmulPreferenceCreate(&preference.own));
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      check(cublasLtMatmulPreferenceSetAttribute(preference, attribute, &value, sizeof value));
    };
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kWorkspaceBytes);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, product_.b.alignment());
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, product_.a.alignment());
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, product_.c.alignment());
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, product_.c.alignment());
    // The other schemes would round the parts of a long sum to the result's 16 bits.
    if (product_.c.type != Type::float32)
      prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
             uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    cublasLtMatmulHeuristicResult_t results[kWanted]{};
    int found = 0;
    const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
        stream_.gpu.blas, operation_, layouts_[0], layouts_[1], layouts_[2], layouts_[2],
        preference, kWanted, results, &found);
    if (status == CUBLAS_STATUS_NOT_SUPPORTED) return {};
    check(status);
    std::vector<Device::ProductChoice> choices(found);
    for (int i = 0; i < found; ++i) choices[i] = {results[i], addsBias};
    return choices;
  }

  /// False, with nothing launched, if the kernel refuses the shape or its workspace.
  bool runs(const Device::ProductChoice& choice) {
    setEpilogue(choice.addsBias);
    void* c = const_cast<void*>(product_.c.data);
    const size_t bytes = choice.kernel.workspaceSize;
    const cublasStatus_t status =
        cublasLtMatmul(stream_.gpu.blas, operation_, &product_.alpha, product_.b.data, layouts_[0],
                       product_.a.data, layouts_[1], &product_.beta, c, layouts_[2], c, layouts_[2],
                       &choice.kernel.algo, stream_.blasWorkspace(bytes), bytes, currentStream);
    if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_INVALID_VALUE)
      return false;
    check(status);
    return true;
  }

 private:
  template <class T>
  void set(cublasLtMatmulDescAttributes_t attribute, T value) {
    check(cublasLtMatmulDescSetAttribute(operation_, attribute, static_cast<const void*>(&value),
                                         sizeof(T)));
  }
  // Its ReLU may turn a NaN into 0, and its GELU is the approximation by tanh, so neither is used.
  void setEpilogue(bool addsBias) {
    set(CUBLASLT_MATMUL_DESC_EPILOGUE,
        static_cast<uint32_t>(addsBias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT));
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, addsBias ? product_.bias : nullptr);
  }

  Stream& stream_;
  const BlasProduct& product_;
  std::array<Lines, 3> operands_;
  Descriptor<cublasLtMatmulDescOpaque_t, cublasLtMatmulDescDestroy> operation_;
  Descriptor<cublasLtMatrixLayoutOpaque_t, cublasLtMatrixLayoutDestroy> layouts_[3];
};

Device::ProductKey keyOf(const BlasProduct& product) {
  const int64_t ofBias = product.bias ? Lines{product.bias}.alignment() : 0;
  Device::ProductKey key{product.batch, product.usesTf32, ofBias};
  auto* next = key.data() + 3;
  for (const Lines& m : {product.b, product.a, product.c}) {
    const std::array<int64_t, 7> own{static_cast<int64_t>(m.type),
                                     m.areRows,
                                     m.count,
                                     m.length,
                                     m.lead,
                                     m.batchStride,
                                     m.alignment()};
    next = std::ranges::copy(own, next).out;
  }
  return key;
}

/// The heuristic takes up to milliseconds, and nearly every batch has another number of rows. So it
/// is asked about the next of 16 numbers in each doubling.
BlasProduct withRoundedRows(BlasProduct product) {
  constexpr uint64_t kSizes = 16;
  const auto rounded = [](int64_t rows) {
    return roundedUp(rows, std::max<int64_t>(std::bit_floor<uint64_t>(rows) / kSizes, 1));
  };
  if (product.batch > 1) return product;
  if (product.a.areRows) {
    product.a.count = product.c.count = rounded(product.c.count);
  } else if (product.b.areRows) {
    product.a.count = product.b.count = rounded(product.b.count);
  }
  return product;
}

}  // namespace

bool runBlas(Stream& stream, const BlasProduct& product) {
  BlasCall call(stream, product);
  // A kernel for the rounded shape may refuse this one.
  for (const BlasProduct& asked : {withRoundedRows(product), product}) {
    const Device::ProductKey key = keyOf(asked);
    if (const auto known = stream.gpu.choiceFor(key)) {
      if (call.runs(*known)) return known->addsBias;
      continue;
    }
    for (const bool addsBias : {true, false}) {
      if (addsBias && !product.bias) continue;
      for (const Device::ProductChoice& choice : BlasCall(stream, asked).candidates(addsBias)) {
        if (!call.runs(choice)) continue;
        stream.gpu.remember(key, choice);
        return addsBias;
      }
    }
  }
  throwError("cuBLASLt has no kernel for a {} product with the result [{}, {}]", product.a.type,
             product.c.count, product.c.length);
}

}  // namespace weft::kernel::cuda
