#include <arm_neon.h>

#include "backend/cpu/routines.h"
#include "core/random_bits.h"

namespace weft::kernel::neon {

#include "backend/cpu/simd/neon.inc"
#include "backend/cpu/simd/routines.inc"

}  // namespace weft::kernel::neon
