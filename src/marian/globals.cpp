#include "graph/state.h"
#include "weft/weft.h"

namespace weft {

void createLoggers() { detail::startInforming(); }

}  // namespace weft
