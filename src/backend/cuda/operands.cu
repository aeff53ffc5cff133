#include <bit>

#include "backend/cuda/operands.h"

namespace weft::kernel::cuda {

uint32_t Lines::alignment() const {
  const uintptr_t bits =
      reinterpret_cast<uintptr_t>(data) | (lead | batchStride) * elementSize() | 256;
  return uint32_t{1} << std::countr_zero(bits);
}

// An axis of extent 1 may have any stride, but cuBLASLt checks it all the same.
Lines linesOf(const Matrix& m, int64_t rows, int64_t columns) {
  const bool areRows =
      (m.columnStride == 1 || columns == 1) && (m.rowStride >= columns || rows == 1);
  if (!areRows) return {m.data, m.type, false, columns, rows, m.columnStride, m.batchStride};
  return {m.data, m.type, true, rows, columns, rows == 1 ? columns : m.rowStride, m.batchStride};
}

Lines packedLayout(const Stream& stream, const Lines& given, Type operandType, const void* data) {
  const int64_t length = padded(given.length);
  return {
      data, storageTypeOf(stream, operandType), given.areRows, padded(given.count), length, length,
      0};
}

void roundInto(const Lines& to, const Lines& from, int64_t matrices, Type operandType) {
  const int64_t octets = to.lead / kOctet;
  forEach(matrices * to.count * octets, [=] __device__(int64_t task) {
    const int64_t first = task % octets * kOctet;
    const int64_t line = task / octets % to.count;
    const int64_t source = task / octets / to.count * from.batchStride + line * from.lead + first;
    const int count = line < from.count ? upToOctet(from.length - first) : 0;
    storeOctet(const_cast<void*>(to.data), to.type, task * kOctet, kOctet,
               roundedTo(operandType, loadOctet(from.data, from.type, source, count)));
  });
}

Lines fitted(Stream& stream, const Lines& given, int64_t batch, Type operandType, int64_t rows,
             int64_t columns, uint32_t alignment) {
  Lines lines = given.resized(rows, columns);
  lines.type = storageTypeOf(stream, operandType);
  if (given.type == operandType && given.type == lines.type && given.count == lines.count &&
      given.length == lines.length && given.alignment() >= alignment)
    return given;
  const int64_t matrices = given.batchStride == 0 ? 1 : batch;
  lines.lead = padded(lines.length);
  if (lines.batchStride != 0) lines.batchStride = lines.count * lines.lead;
  lines.data = stream.scratch(matrices * lines.floats());
  roundInto(lines, given, matrices, operandType);
  return lines;
}

int64_t packedFloats(const Stream& stream, const Pack& pack) {
  return packedLayout(stream, linesOf(pack.b, pack.k, pack.n), pack.operandType, nullptr).floats();
}

void run(Stream& stream, const Pack& pack) {
  const Lines given = linesOf(pack.b, pack.k, pack.n);
  roundInto(packedLayout(stream, given, pack.operandType, pack.out), given, 1, pack.operandType);
}

}  // namespace weft::kernel::cuda
