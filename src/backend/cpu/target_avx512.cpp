#include <immintrin.h>

#include "backend/cpu/routines.h"
#include "core/random_bits.h"

namespace weft::kernel::avx512 {

#include "backend/cpu/simd/avx512.inc"
#include "backend/cpu/simd/routines.inc"

}  // namespace weft::kernel::avx512
