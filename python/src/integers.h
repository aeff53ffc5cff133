// Exact arithmetic on integers, which the engine's kernels lack: they compute in floats. These
// nodes run on the host, and a result that does not fit its type is an Error from the pass.
#pragma once

#include <weft/graph.h>

namespace weft::python {

/// Holds every int64 and uint64, and the sum or difference of any two.
__extension__ using Wide = __int128;

/// Throws if it has no result. The operands fit 64 bits.
using IntegerFunction = Wide (*)(Wide a, Wide b);

namespace exact {
Wide add(Wide a, Wide b);
Wide subtract(Wide a, Wide b);
Wide multiply(Wide a, Wide b);
Wide floorDivide(Wide a, Wide b);
Wide remainder(Wide a, Wide b);
Wide fmod(Wide a, Wide b);
Wide power(Wide a, Wide b);
Wide maximum(Wide a, Wide b);
Wide minimum(Wide a, Wide b);
Wide shiftLeft(Wide a, Wide b);
Wide shiftRight(Wide a, Wide b);
}  // namespace exact

/// Elementwise, on operands of any integer types whose shapes broadcast. `name` is for messages.
Expr mappedIntegers(const char* name, IntegerFunction function, Expr a, Expr b, Type type);
/// Folds each row of a matrix. `start` is the result for an empty row.
Expr foldedIntegers(const char* name, IntegerFunction function, Wide start, const Expr& rows,
                    Type type);
/// Running folds along an axis, with the flags of `cumsum`.
Expr scannedIntegers(const char* name, IntegerFunction function, Wide start, const Expr& a,
                     int axis, bool reverse, bool exclusive, Type type);
/// The mean of each row of a matrix, rounded once to a float type.
Expr meanOfIntegers(const Expr& rows, Type type);
/// `bdot`, for operands with the same leading axes.
Expr productOfIntegers(const Expr& a, const Expr& b, Type type);

Expr narrowedIntegers(const Expr& a, Type type);
/// The engine's indices as int64, with those that have wrapped around negative again.
Expr signedIndices(const Expr& indices);
/// The other way.
Expr wrappedIndices(const Expr& integers);
/// Indices into an axis of that extent, with the negative ones counted from its end.
Expr positionsOn(const Expr& integers, int axis, int extent);
/// The same for one index.
Wide positionOn(Wide index, int axis, int extent);

}  // namespace weft::python
