// The operands of products as cuBLASLt reads them.
#pragma once

#include "backend/cuda/octets.h"
#include "backend/cuda/stream.h"

namespace weft::kernel::cuda {

/// A matrix as `count` lines of `length` neighbouring elements: its rows, or else its columns.
struct Lines {
  int64_t elementSize() const { return type == Type::float32 ? 4 : 2; }
  int64_t floats() const { return divideUp(count * lead * elementSize(), 4); }
  /// The power of two, up to 256, that divides the address of every line.
  uint32_t alignment() const;
  Lines resized(int64_t rows, int64_t columns) const {
    return {data, type,       areRows, areRows ? rows : columns, areRows ? columns : rows,
            lead, batchStride};
  }

  const void* data;
  Type type;
  bool areRows;
  int64_t count, length;
  /// From one line to the next, and from one matrix to the next.
  int64_t lead, batchStride;
};

/// The fast kernels of the tensor cores want each line to fill a multiple of 16 bytes. Any other
/// matrix would land on kernels that take several times as long.
constexpr int64_t padded(int64_t extent) { return roundedUp(extent, kOctet); }

/// The type in which operands that are rounded to `operandType` are kept.
inline Type storageTypeOf(const Stream& stream, Type operandType) {
  return stream.multiplies(operandType) ? operandType : Type::float32;
}

Lines linesOf(const Matrix& matrix, int64_t rows, int64_t columns);
/// How a right operand is packed: in its storage type, with zeros up to both padded extents.
Lines packedLayout(const Stream& stream, const Lines& given, Type operandType, const void* data);

/// Rounds `matrices` of them to `operandType`, and fills the rest of `to` with zeros.
void roundInto(const Lines& to, const Lines& from, int64_t matrices, Type operandType);
/// `batch` matrices in the storage type, and with zeros up to those extents. They are in scratch
/// memory, unless the given ones will do.
Lines fitted(Stream& stream, const Lines& given, int64_t batch, Type operandType, int64_t rows,
             int64_t columns, uint32_t alignment);

}  // namespace weft::kernel::cuda
