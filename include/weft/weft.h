// The engine: graphs, operators, gradients and model files.
#pragma once

// Marian programs count on these coming with the library's header.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <iostream>
#include <list>
#include <map>
#include <memory>
#include <sstream>
#include <string>
#include <tuple>
#include <vector>

#include "weft/attention.h"
#include "weft/bounded_plan.h"
#include "weft/convolution.h"
#include "weft/frozen.h"
#include "weft/functional.h"
#include "weft/gradients.h"
#include "weft/graph.h"
#include "weft/marian/auto_tuner.h"
#include "weft/marian/filesystem.h"
#include "weft/marian/globals.h"
#include "weft/marian/node_classes.h"
#include "weft/marian/optimizers.h"
#include "weft/node.h"
#include "weft/operators.h"
#include "weft/profile.h"
#include "weft/quantized_items.h"
#include "weft/shared_weights.h"
#include "weft/team.h"
