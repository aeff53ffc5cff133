// Included by the per-instruction-set files, so it defines no function that they could emit.
#pragma once

#include <cstdint>

namespace weft {

enum class Fn : uint8_t {
#define FN(Id, ...) Id,
#include "core/pointwise.def"
};

inline constexpr int kArity[] = {
#define FN(Id, name, arity, ...) arity,
#include "core/pointwise.def"
};

inline constexpr int kFnCount = sizeof kArity / sizeof kArity[0];

/// How a reduction or a scan combines two values: each is a pointwise function with an identity.
enum class Fold : uint8_t { Sum, Product, Max, Min, LogSumExp };

const char* labelOf(Fn fn);
/// The function in double precision, through the C library.
double evaluate(Fn fn, double a, double b = 0, double c = 0);

bool isComparison(Fn fn);
Fn functionOf(Fold fold);
float identityOf(Fold fold);

}  // namespace weft
