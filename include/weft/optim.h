// Optimizers and learning-rate schedules.
#pragma once

#include "weft/optim/loss_scale.h"
#include "weft/optim/optimizer.h"
#include "weft/optim/schedule.h"
