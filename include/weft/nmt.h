// The translation toolkit. docs/reference/toolkit-api.md is its manual.
#pragma once

#include "weft/nmt/conversion.h"
#include "weft/nmt/corpus.h"
#include "weft/nmt/distillation.h"
#include "weft/nmt/evaluation.h"
#include "weft/nmt/generator.h"
#include "weft/nmt/metrics.h"
#include "weft/nmt/model.h"
#include "weft/nmt/options.h"
#include "weft/nmt/scorer.h"
#include "weft/nmt/search.h"
#include "weft/nmt/shortlist.h"
#include "weft/nmt/trainer.h"
#include "weft/nmt/translator.h"
#include "weft/nmt/vocabulary.h"
