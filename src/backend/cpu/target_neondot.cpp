#include <arm_neon.h>

#include "backend/cpu/routines.h"
#include "core/random_bits.h"

namespace weft::kernel::neondot {

#include "backend/cpu/simd/neon.inc"
#include "backend/cpu/simd/routines.inc"

}  // namespace weft::kernel::neondot
