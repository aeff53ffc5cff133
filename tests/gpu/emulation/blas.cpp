// Refuses what cuBLASLt may refuse, and takes every liberty that it is allowed.
#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "cublasLt.h"
#include "emulation.h"
#include "weft/type.h"

namespace {

using Layout = cublasLtMatrixLayoutOpaque_t;

template <class T>
cublasStatus_t assign(T& field, const void* value, size_t bytes) {
  if (bytes != sizeof(T)) return CUBLAS_STATUS_INVALID_VALUE;
  std::memcpy(static_cast<void*>(&field), value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

size_t elementSize(const Layout& m) { return m.type == CUDA_R_32F ? 4 : 2; }

bool isUsable(const void* data, const Layout& m, uint32_t alignment) {
  const int64_t span = (m.batch - 1) * m.batchStride + (m.columns - 1) * m.lead + m.rows;
  const size_t strides = (m.lead | (m.batch > 1 ? m.batchStride : 0)) * elementSize(m);
  return emulation::isOnDevice(data, span * elementSize(m)) &&
         (reinterpret_cast<uintptr_t>(data) | strides) % alignment == 0;
}

float elementOf(const void* data, const Layout& m, int64_t at, bool isTf32) {
  if (m.type == CUDA_R_16F) return static_cast<const weft::float16*>(data)[at];
  if (m.type == CUDA_R_16BF) return static_cast<const weft::bfloat16*>(data)[at];
  const float value = static_cast<const float*>(data)[at];
  return isTf32 ? std::bit_cast<float>((std::bit_cast<uint32_t>(value) + 0x1000) & ~0x1fffU)
                : value;
}

void storeElement(void* data, const Layout& m, int64_t at, float value) {
  if (m.type == CUDA_R_16F) static_cast<weft::float16*>(data)[at] = value;
  if (m.type == CUDA_R_16BF) static_cast<weft::bfloat16*>(data)[at] = value;
  if (m.type == CUDA_R_32F) static_cast<float*>(data)[at] = value;
}

/// One matrix of a batch, row after row or column after column.
std::vector<float> linesOf(const void* data, const Layout& m, int64_t matrix, bool byRows,
                           bool isTf32) {
  std::vector<float> lines(m.rows * m.columns);
  for (int64_t j = 0; j < m.columns; ++j) {
    for (int64_t i = 0; i < m.rows; ++i)
      lines[byRows ? i * m.columns + j : j * m.rows + i] =
          elementOf(data, m, matrix * m.batchStride + j * m.lead + i, isTf32);
  }
  return lines;
}

/// In float32, with so many running sums.
template <int kSums>
float dotOf(const float* a, const float* b, int64_t count) {
  float sums[kSums] = {};
  int64_t p = 0;
  for (; p + kSums <= count; p += kSums) {
    for (int i = 0; i < kSums; ++i) sums[i] += a[p + i] * b[p + i];
  }
  for (int i = 0; p < count; ++p, ++i) sums[i] += a[p] * b[p];
  for (int half = kSums / 2; half > 0; half /= 2) {
    for (int i = 0; i < half; ++i) sums[i] += sums[i + half];
  }
  return sums[0];
}

struct Product {
  // The library picks its kernels by shape, so the order of a sum depends on the other extents.
  void operator()() const {
    const bool isTf32 = operation.compute == CUBLAS_COMPUTE_32F_FAST_TF32;
    const auto dot = ofD.columns % 3 == 1 ? dotOf<16> : dotOf<8>;
    for (int64_t matrix = 0; matrix < ofD.batch; ++matrix) {
      const auto left = linesOf(a, ofA, matrix, operation.transposes[0] == CUBLAS_OP_N, isTf32);
      const auto right = linesOf(b, ofB, matrix, operation.transposes[1] == CUBLAS_OP_T, isTf32);
      const int64_t k = std::ssize(left) / ofD.rows;
      for (int64_t j = 0; j < ofD.columns; ++j) {
        for (int64_t i = 0; i < ofD.rows; ++i) {
          const int64_t at = matrix * ofD.batchStride + j * ofD.lead + i;
          float value = alpha * dot(&left[i * k], &right[j * k], k);
          if (beta != 0) value += beta * elementOf(d, ofD, at, false);
          if (operation.epilogue == CUBLASLT_EPILOGUE_BIAS)
            value += elementOf(operation.bias, ofD, i, false);
          storeElement(d, ofD, at, value);
        }
      }
    }
  }

  cublasLtMatmulDescOpaque_t operation;
  float alpha, beta;
  const void *a, *b;
  void* d;
  Layout ofA, ofB, ofD;
};

/// By the conditions that NVIDIA lists for the best use of the tensor cores.
bool suitsFastKernels(const void* data, const Layout& m) {
  return isUsable(data, m, 16) && m.rows * elementSize(m) % 16 == 0;
}

}  // namespace

const char* cublasLtGetStatusString(cublasStatus_t status) {
  return status == CUBLAS_STATUS_INVALID_VALUE ? "an invalid value" : "not supported";
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t* /*handle*/) {
  const auto held = emulation::lock();
  ++emulation::counts().blasHandles;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation,
                                        cublasComputeType_t compute, cudaDataType scale) {
  *operation = new cublasLtMatmulDescOpaque_t{compute};
  return scale == CUDA_R_32F ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation,
                                              cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, size_t bytes) {
  if (attribute == CUBLASLT_MATMUL_DESC_EPILOGUE) return assign(operation->epilogue, value, bytes);
  if (attribute == CUBLASLT_MATMUL_DESC_BIAS_POINTER) return assign(operation->bias, value, bytes);
  return assign(operation->transposes[attribute], value, bytes);
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type,
                                          int64_t rows, int64_t columns, int64_t lead) {
  *layout = new Layout{type, rows, columns, lead};
  return rows > 0 && columns > 0 && lead >= rows ? CUBLAS_STATUS_SUCCESS
                                                 : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout,
                                                cublasLtMatrixLayoutAttribute_t attribute,
                                                const void* value, size_t bytes) {
  if (attribute == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT) return assign(layout->batch, value, bytes);
  return assign(layout->batchStride, value, bytes);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
  *preference = new cublasLtMatmulPreferenceOpaque_t{};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void* value, size_t bytes) {
  if (attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES)
    return assign(preference->workspace, value, bytes);
  if (attribute == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK)
    return assign(preference->schemes, value, bytes);
  return assign(preference->alignments[attribute], value, bytes);
}

// Neither is an epilogue promised for any shape, nor that a kernel on offer will run. On the older
// GPU here, the first kernel refuses, and so does every one with an epilogue.
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t /*handle*/,
                                              cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t* results,
                                              int* found) {
  const auto [m, k] = operation->transposes[0] == CUBLAS_OP_N ? std::pair(a->rows, a->columns)
                                                              : std::pair(a->columns, a->rows);
  const auto [n, depth] = operation->transposes[1] == CUBLAS_OP_T ? std::pair(b->rows, b->columns)
                                                                  : std::pair(b->columns, b->rows);
  if (k != depth || d->rows != m || d->columns != n || c != d || a->batch != d->batch ||
      b->batch != d->batch)
    return CUBLAS_STATUS_INVALID_VALUE;
  const bool isTf32 = operation->compute == CUBLAS_COMPUTE_32F_FAST_TF32;
  const bool typesFit = a->type == b->type && (d->type == CUDA_R_32F || d->type == a->type) &&
                        (!isTf32 || a->type == CUDA_R_32F);
  const bool isOld = emulation::capability() < 80;
  const auto held = emulation::lock();
  ++emulation::counts().heuristics;
  if (!typesFit || d->batch > 65535 || (isOld && (isTf32 || a->type == CUDA_R_16BF)))
    return CUBLAS_STATUS_NOT_SUPPORTED;
  emulation::require(
      d->type == CUDA_R_32F || preference->schemes == CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE,
      "a kernel could sum in the 16 bits of its result");
  *found = std::min(wanted, 2);
  for (int i = 0; i < *found; ++i) {
    const bool refuses = isOld && (i == 0 || operation->epilogue != CUBLASLT_EPILOGUE_DEFAULT);
    results[i] = {{*preference, refuses}, std::min<size_t>(preference->workspace, 4096)};
  }
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t operation,
                              const void* alpha, const void* a, cublasLtMatrixLayout_t ofA,
                              const void* b, cublasLtMatrixLayout_t ofB, const void* beta,
                              const void* c, cublasLtMatrixLayout_t ofC, void* d,
                              cublasLtMatrixLayout_t ofD, const cublasLtMatmulAlgo_t* algorithm,
                              void* workspace, size_t workspaceBytes, cudaStream_t stream) {
  if (algorithm->refuses) return CUBLAS_STATUS_NOT_SUPPORTED;
  const uint32_t* alignments = algorithm->needs.alignments;
  const bool hasBias = operation->epilogue == CUBLASLT_EPILOGUE_BIAS;
  if (!isUsable(a, *ofA, alignments[0]) || !isUsable(b, *ofB, alignments[1]) || c != d ||
      !isUsable(c, *ofC, alignments[2]) || !isUsable(d, *ofD, alignments[3]) ||
      (hasBias && !isUsable(operation->bias, {ofD->type, ofD->rows, 1, 0}, 16)) ||
      reinterpret_cast<uintptr_t>(workspace) % 256 != 0 ||
      !emulation::isOnDevice(workspace, workspaceBytes))
    return CUBLAS_STATUS_INVALID_VALUE;
  const auto held = emulation::lock();
  const bool usesTensorCores =
      ofA->type != CUDA_R_32F || operation->compute == CUBLAS_COMPUTE_32F_FAST_TF32;
  if (usesTensorCores &&
      !(suitsFastKernels(a, *ofA) && suitsFastKernels(b, *ofB) && suitsFastKernels(d, *ofD)))
    ++emulation::counts().misalignedProducts;
  cudaMemsetAsync(workspace, 0xff, workspaceBytes, stream);
  const Product product{*operation,
                        *static_cast<const float*>(alpha),
                        *static_cast<const float*>(beta),
                        a,
                        b,
                        d,
                        *ofA,
                        *ofB,
                        *ofD};
  return emulation::enqueueKernel(stream, product) == cudaSuccess ? CUBLAS_STATUS_SUCCESS
                                                                  : CUBLAS_STATUS_INVALID_VALUE;
}
