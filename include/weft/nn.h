// Layers: the operators together with their parameters.
#pragma once

#include "weft/nn/layers.h"
#include "weft/nn/row_cache.h"
