// Bad arguments are an Error that names the operator and the shapes, and leave the graph as it was.
#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

class OperatorErrors : public GraphTest {
 protected:
  /// Whatever a failed call left on the tape would show as an id, a second root or a gradient.
  void TearDown() override {
    EXPECT_EQ(g->graphviz(), tape_);
    const Expr y = square(matrix);
    EXPECT_EQ(y->getId(), lastId_ + 1);
    backprop(y);
    EXPECT_VALUES(matrix->grad(), Floats(6, 2));
  }

  Expr ones(const Shape& shape) { return param(shape, Floats(shape.elements(), 1)); }

  const Expr matrix = ones({2, 3});
  const Expr wide = ones({4, 5});
  const Expr row = ones({3});
  const Expr cube = ones({2, 3, 4});
  const Expr image = ones({1, 1, 3, 3});
  const Expr empty = g->zeros({0, 3});
  const Expr labels = g->indices({0, 1, 1});
  const Expr grid = indices({3, 2}, Indices(6));

 private:
  size_t lastId_ = grid->getId();
  std::string tape_ = g->graphviz();
};

TEST_F(OperatorErrors, NullOperands) {
  const Expr null;
  EXPECT_ERROR(exp(null), "exp", "null");
  EXPECT_ERROR(matrix + null, "null");
  EXPECT_ERROR(null * 1, "null");
  EXPECT_ERROR(sum(null), "sum", "null");
  EXPECT_ERROR(plus({matrix, matrix, null}), "null");
  EXPECT_ERROR(concatenate({null}), "concat", "null");
  EXPECT_ERROR(affine(matrix, matrix, null, true), "affine", "null");
  EXPECT_ERROR(layerNorm(null), "layerNorm", "null");
  EXPECT_ERROR(softmax(matrix, null), "softmax", "null");
  EXPECT_ERROR(rows(matrix, null), "null");
  EXPECT_ERROR(flatten(null), "null");
  EXPECT_ERROR(dropout(null, 0.5f), "dropout", "null");
  EXPECT_ERROR(highway("gate", null), "highway", "null");
  EXPECT_ERROR(checkpoint(null), "null");
  EXPECT_ERROR(constant_like(null, inits::ones()), "null");
}

TEST_F(OperatorErrors, Elementwise) {
  EXPECT_ERROR(matrix + wide, "+", "[2, 3]", "[4, 5]");
  EXPECT_ERROR(maximum(matrix, wide), "max", "[2, 3]", "[4, 5]");
  EXPECT_ERROR(tanh(matrix, matrix, wide), "[2, 3]", "[4, 5]");
  EXPECT_ERROR(highway(matrix, row, wide), "highway", "[4, 5]");
  EXPECT_ERROR(plus({}), "plus");
  EXPECT_ERROR(relu(std::vector<Expr>{}));
  EXPECT_ERROR(clip(matrix, -1), "clip");
}

TEST_F(OperatorErrors, Axes) {
  EXPECT_ERROR(sum(matrix, 2), "sum", "[2, 3]");
  EXPECT_ERROR(var(matrix, -3), "var", "[2, 3]");
  EXPECT_ERROR(softmax(matrix, 2), "softmax", "[2, 3]");
  EXPECT_ERROR(softmax(matrix, row, 2), "softmax");
  EXPECT_ERROR(sparsemax(matrix, 2), "sparsemax");
  EXPECT_ERROR(cumsum(matrix, 2), "cumsum");
  EXPECT_ERROR(scalar_product(matrix, row, 2), "scalar");
  EXPECT_ERROR(weighted_average(matrix, row, 1));
  EXPECT_ERROR(swapAxes(matrix, 2, 2), "swapAxes");
  EXPECT_ERROR(repeat(matrix, 1, 2), "repeat");
  EXPECT_ERROR(dropout(matrix, 0.5f, Shape::Axes{2}));
  EXPECT_ERROR(sum(empty), "sum", "[0, 3]");
  EXPECT_ERROR(max(empty, 0), "max", "[0, 3]");
  EXPECT_ERROR(topk(matrix, 0, 1), "topk");
  EXPECT_ERROR(topk(matrix, 4, 1), "topk", "[2, 3]");
}

TEST_F(OperatorErrors, LossesAndNorms) {
  EXPECT_ERROR(softmax(matrix, wide), "softmax", "[2, 3]", "[4, 5]");
  EXPECT_ERROR(cross_entropy(matrix, labels), "cross_entropy", "[2, 3]", "[3]");
  EXPECT_ERROR(unlikelihood(matrix, labels), "unlikelihood", "[2, 3]", "[3]");
  EXPECT_ERROR(layerNorm(wide, row), "layerNorm", "[4, 5]", "[3]");
  EXPECT_ERROR(layerNorm(matrix, matrix), "layerNorm", "[2, 3]");
  EXPECT_ERROR(rmsNorm(matrix, row, wide), "rmsNorm", "[4, 5]");
}

TEST_F(OperatorErrors, Products) {
  EXPECT_ERROR(dot(matrix, wide), "dot", "[2, 3]", "[4, 5]");
  EXPECT_ERROR(dot(matrix, cube), "dot", "[2, 3, 4]");
  EXPECT_ERROR(dot(row, matrix, true, true), "dot", "[3]");
  EXPECT_ERROR(dot(matrix, row), "dot", "[3]");
  EXPECT_ERROR(affine(cube, wide, row), "affine", "[3]");
  EXPECT_ERROR(affine(matrix, image, matrix), "affine", "[2, 3]");
  EXPECT_ERROR(affineWithRelu(cube, wide, row), "affine", "[3]");
  EXPECT_ERROR(affineWithReluDropout(matrix, image, row, 1));
  EXPECT_ERROR(bdot(row, matrix, false, true), "bdot", "[3]");
  EXPECT_ERROR(bdot(cube, cube), "bdot", "[2, 3, 4]");
  EXPECT_ERROR(bdot_legacy(matrix, cube), "bdot_legacy", "[2, 3]", "[2, 3, 4]");
  EXPECT_ERROR(csr_dot({2, 3}, row, labels, labels, matrix), "csr_dot", "[2, 3]");
  EXPECT_ERROR(csr_dot({3, 2}, row, labels, labels, matrix), "csr_dot");
  EXPECT_ERROR(csr_dot({2}, row, labels, labels, matrix), "csr_dot");
  EXPECT_ERROR(dot_csr(matrix, {2, 3}, row, labels, labels), "csr", "[2, 3]");
}

TEST_F(OperatorErrors, Shapes) {
  EXPECT_ERROR(reshape(matrix, {4, 2}), "reshape", "[2, 3]", "[4, 2]");
  EXPECT_ERROR(reshape(matrix, {-1, 2}), "reshape");
  EXPECT_ERROR(reshape(matrix, {-2, -3}), "reshape");
  EXPECT_ERROR(atleast_nd(matrix, 9));
  EXPECT_ERROR(transpose(matrix, {0, 0}), "transpose", "[2, 3]");
  EXPECT_ERROR(transpose(cube, {1, 0}), "transpose", "[2, 3, 4]");
  EXPECT_ERROR(concatenate({}), "concat");
  EXPECT_ERROR(concatenate({matrix, wide}), "concat", "[2, 3]", "[4, 5]");
  EXPECT_ERROR(concatenate({matrix, row}), "concat", "[2, 3]", "[3]");
  EXPECT_ERROR(repeat(matrix, 0), "repeat");
  EXPECT_ERROR(repeat(matrix, size_t{1} << 40), "repeat");
  EXPECT_ERROR(shift(matrix, {0, 0, 1}), "shift", "[2, 3]");
}

TEST_F(OperatorErrors, Selection) {
  EXPECT_ERROR(gather(matrix, 0, labels), "gather", "[2, 3]", "[3]");
  EXPECT_ERROR(gather(matrix, 0, grid), "gather", "[2, 3]", "[3, 2]");
  EXPECT_ERROR(scatter(matrix, 0, grid, matrix), "scatter", "[2, 3]", "[3, 2]");
  EXPECT_ERROR(index_select(matrix, 0, grid), "[3, 2]");
  EXPECT_ERROR(index_select(matrix, 2, Indices{0}), "index_select", "[2, 3]");
  for (const Slice bad : {Slice(0, 2, 0), Slice(1, 1), Slice(2, 1), Slice(0, 2, -1), Slice(3),
                          Slice(-4), Slice(0, 4), Slice(2, -4, -1)}) {
    EXPECT_ERROR(slice(matrix, 1, bad), "slice", "[2, 3]") << bad.begin << " to " << bad.end;
  }
  EXPECT_ERROR(narrow(matrix, 1, 2, 2));
  EXPECT_ERROR(narrow(matrix, 1, SIZE_MAX, 1));
  EXPECT_ERROR(narrow(matrix, 1, 0, size_t{INT_MAX}));
}

TEST_F(OperatorErrors, Layers) {
  EXPECT_ERROR(dropout(matrix, 1.f), "dropout");
  EXPECT_ERROR(dropout(matrix, -0.1f), "dropout");
  EXPECT_ERROR(dropout(matrix, 0.5f, {4, 5}), "[2, 3]", "[4, 5]");
  EXPECT_ERROR(rnn::gruOps({matrix, matrix, matrix}), "gruOps");
  EXPECT_ERROR(rnn::gruOps({matrix, matrix, matrix, row}), "gruOps", "[2, 3]");
  EXPECT_ERROR(rnn::lstmOpsC({matrix, wide, wide, row}), "lstmOpsC", "[4, 5]");
  EXPECT_ERROR(rnn::lstmOpsO({matrix, wide, wide, row}), "lstmOpsO", "[4, 5]");
  EXPECT_ERROR(avg_pooling(cube, 2, 2), "avg_pooling", "[2, 3, 4]");
  EXPECT_ERROR(avg_pooling(image, 0, 2), "avg_pooling");
  EXPECT_ERROR(avg_pooling(image, 4, 2), "avg_pooling", "[1, 1, 3, 3]");
  EXPECT_ERROR(max_pooling(image, 2, 2, 2, 0), "max_pooling");
  EXPECT_ERROR(max_pooling(image, 2, 2, 0, -1), "max_pooling");
  EXPECT_ERROR(max_pooling(image, 2, 2, 0, 0, 1, 0), "max_pooling");
  EXPECT_ERROR(pooling_with_masking(cube, cube, 2), "pooling_with_masking", "[2, 3, 4]");
  EXPECT_ERROR(convert2cudnnFormat(matrix), "[2, 3]");
  EXPECT_ERROR(convertFromcudnnFormat(cube), "[2, 3, 4]");
}

TEST_F(OperatorErrors, Control) {
  const auto nothing = [](const Expr&, const std::vector<Expr>&) {};
  EXPECT_ERROR(choose({matrix, row}, 2), "choose");
  EXPECT_ERROR(lambda({}, {1}, Type::float32, nothing), "lambda");
  EXPECT_ERROR(lambda({matrix}, {-1}, Type::float32, nothing));
  EXPECT_ERROR(lambda({matrix}, {1}, Type::float32, nullptr), "lambda");
  EXPECT_ERROR(callback(matrix, nullptr), "callback");
}

class IndexErrors : public InstructionSetTest {
 protected:
  Expr matrix() { return g->ones({2, 3}); }
  Expr sparseProduct(const Indices& columns, const Indices& offsets) {
    return csr_dot({2, 2}, g->ones({2}), g->indices(columns), g->indices(offsets), matrix());
  }
};

#define EXPECT_REFUSED(expression) \
  EXPECT_ERROR(run(expression));   \
  g->clear()

TEST_P(IndexErrors, AnIndexOutOfRangeIsCaughtByForward) {
  for (const IndexType bad : {3u, 0x80000000u, UINT32_MAX}) {
    EXPECT_REFUSED(rows(matrix(), {0, bad}));
    EXPECT_REFUSED(cols(matrix(), g->indices({bad})));
    EXPECT_REFUSED(gather(matrix(), 1, indices({2, 1}, {0, bad})));
    EXPECT_REFUSED(scatter(matrix(), 1, indices({2, 1}, {bad, 0}), g->ones({2, 1})));
    EXPECT_REFUSED(cross_entropy(matrix(), g->indices({0, bad})));
    EXPECT_REFUSED(unlikelihood(matrix(), g->indices({bad, 0})));
    EXPECT_REFUSED(sparseProduct({0, bad}, {0, 1, 2}));
    EXPECT_REFUSED(sparseProduct({0, 1}, {0, bad, 2}));
  }
  EXPECT_REFUSED(sparseProduct({0, 1}, {1, 1, 2}));
  EXPECT_REFUSED(sparseProduct({0, 1}, {0, 1, 1}));
  EXPECT_VALUES(run(sparseProduct({0, 1}, {0, 2, 2})), {2, 2, 2, 0, 0, 0});
}

TEST_P(IndexErrors, AlsoWhenTheWorkIsSplitAcrossThreads) {
  Indices labels(2000);
  labels.back() = 100;
  EXPECT_REFUSED(cross_entropy(g->ones({2000, 100}), g->indices(labels)));
  EXPECT_REFUSED(rows(g->ones({100, 100}), labels));
}

ON_EACH_INSTRUCTION_SET(IndexErrors);

}  // namespace
}  // namespace weft::test
