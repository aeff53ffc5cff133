// Included inside the namespace of each target, after it has defined Vec, kLanes, kPanelVectors,
// fma, sqrt, lanesAbove (a bit for each lane that is above or NaN), loadFirst (zeros in the other
// lanes), storeFirst, and lower and higher, which return their second operand if either is NaN. For
// weights: Ints, Halves, widened, kIntegerRows, addShortProducts, and addByteProducts or else
// Shorts, bytePairProducts and inRegister. On x86 also pickedBytes, which is `pshufb`.

namespace {
// clang-format off
#include "backend/cpu/simd/vec.inc"
#include "backend/cpu/simd/math.inc"
#include "backend/cpu/simd/elementwise.inc"
#include "backend/cpu/simd/copies.inc"
#include "backend/cpu/simd/gemm.inc"
#include "backend/cpu/simd/indirect_gemm.inc"
#include "backend/cpu/simd/bfloat16.inc"
#include "backend/cpu/simd/weight_formats.inc"
#include "backend/cpu/simd/conversions.inc"
#include "backend/cpu/simd/weight_balance.inc"
#include "backend/cpu/simd/weight_packing.inc"
#include "backend/cpu/simd/quantized_weights.inc"
#include "backend/cpu/simd/weight_product.inc"
#include "backend/cpu/simd/rows.inc"
#include "backend/cpu/simd/attention_few.inc"
#include "backend/cpu/simd/attention_operands.inc"
#include "backend/cpu/simd/attention_tiles.inc"
#include "backend/cpu/simd/winograd.inc"
// clang-format on
}  // namespace

const Routines kRoutines = {
    .pointwise =
        {
#define FN(Id, ...) loop##Id,
#include "core/pointwise.def"
        },
    .lanes = kLanes,
    .runShort = runShort,
    .fill = fill,
    .float16 = {widenAll<widened>, narrowAll<narrowedFloat16, widened>, packNarrowPanels<widened>},
    .bfloat16 = {widenAll<widenedBFloat16>, narrowAll<narrowedBFloat16, widenedBFloat16>,
                 packNarrowPanels<widenedBFloat16>},
    .fold = fold,
    .foldRows = foldRows,
    .random = random,
    .findAbove = findAbove,
    .panelWidth = kPanelWidth,
    .packPanels = packPanels,
    .packStrips = packStrips,
    .multiply = multiply<fma>,
    .multiplyPairs = multiply<addPairProducts>,
    .multiplyIndirect = multiplyIndirect<fma>,
    .multiplyIndirectPairs = multiplyIndirect<addPairProducts>,
    .pairNeighbours = pairNeighbours,
    .pairRows = pairRows<float>,
    .pairNarrowRows = pairRows<uint16_t>,
    .transpose = transpose,
    .copyBlock = copyBlock,
    // Packed, one grid for the whole matrix is the same grid for each column.
    .weights = {{kFloat32Weights, weightRoutines<Float32Weights>()},
                {kFloat16Weights, weightRoutines<Float16Weights>()},
                {kBFloat16Weights, weightRoutines<BFloat16Weights>()},
                {kInt8Weights, weightRoutines<Int8Weights>()},
                {kInt16Weights, weightRoutines<Int16Weights>()},
                {kIntgemm8Weights, weightRoutines<Int8Weights>()},
                {kIntgemm16Weights, weightRoutines<Int16Weights>()},
                {kNibbleWeights, weightRoutines<NibbleWeights>()},
                {kByteWeights, weightRoutines<ByteWeights>()}},
    .balancePanel = balancePanel,
    .restoreColumn = restoreColumn,
    .fitsBFloat16 = fitsBFloat16,
    .fitsFloat16 = fitsFloat16,
    .shiftedSums = shiftedSums,
    .boundOnBest = boundOnBest,
    .rowStatistics = rowStatistics,
    .softmax = softmax,
    .logSoftmax = logSoftmax,
    .softmaxGrad = softmaxGrad,
    .logSoftmaxGrad = logSoftmaxGrad,
    .scaledSoftmax = scaledSoftmax,
    .norm = norm,
    .normGrad = normGrad,
    .attention = {packHeadRows, packHeadColumns, dotColumns, fillHeadRows, attendTile,
                  finishSoftmax, differentiateTile, attendFromFew},
    .winograd = {transformSquare<4, 4, transformData>, transformSquare<3, 4, transformFilter>,
                 transformSquare<4, 2, transformResult>, transformSquare<2, 4, transformResultGrad>,
                 transformSquare<4, 3, transformFilterGrad>},
    .wideWinograd = {transformSquare<6, 6, transformWideData>,
                     transformSquare<3, 6, transformWideFilter>,
                     transformSquare<6, 4, transformWideResult>},
    .claimAtMaximum = claimAtMaximum,
};
