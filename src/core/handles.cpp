#include "weft/handles.h"

namespace weft {

void Counted::dispose() noexcept { delete this; }

}  // namespace weft
