#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

class Tensors : public GraphTest {
 protected:
  Tensor make(const Shape& shape, Type type = Type::float32) {
    const Expr node = g->constant(shape, inits::range(0, shape.elements()), type);
    held_.push_back(node);
    g->forward();
    return node->val();
  }

 private:
  std::vector<Expr> held_;
};

TEST_F(Tensors, DescribeThemselves) {
  const Tensor t = make({2, 3}, Type::int16);
  EXPECT_EQ(t->shape(), Shape({2, 3}));
  EXPECT_EQ(t->type(), Type::int16);
  EXPECT_EQ(t->size(), 6);
  EXPECT_EQ(t->getBackend(), g->getBackend());
  EXPECT_EQ(t->getDeviceId(), CPU0);
  EXPECT_EQ(t->data<int16_t>()[4], 4);
}

TEST_F(Tensors, SingleElementsAreConverted) {
  const Tensor t = make({3}, Type::int32);
  t->set(1, 7.9f);
  EXPECT_EQ(t->get(1), 7.f);
  EXPECT_EQ(t->get<uint8_t>(2), 2);
  EXPECT_ERROR(t->get(3));
  EXPECT_ERROR(t->set(3, 1));
  EXPECT_ERROR(t->scalar(), "scalar");
  const Tensor one = make({1, 1});
  one->set(2.5);
  EXPECT_EQ(one->scalar(), 2.5f);
  EXPECT_EQ(one->scalar<int>(), 2);
}

TEST_F(Tensors, WholeCopiesNeedTheExactTypeAndCount) {
  const Tensor t = make({3});
  const Floats values{4, 5, 6, 7};
  t->set(values.data() + 1, values.data() + 4);
  Floats out(9);
  t->get(out);
  EXPECT_EQ(out, (Floats{5, 6, 7}));
  std::vector<double> wide(3);
  EXPECT_ERROR(t->get(wide), "float64", "float32");
  EXPECT_ERROR(t->set(wide), "float64", "float32");
  EXPECT_ERROR(t->set(values));
}

TEST_F(Tensors, SetSparse) {
  const Tensor t = make({4});
  t->setSparse({3, 0}, {8, 9});
  EXPECT_VALUES(t, {9, 1, 2, 8});
  EXPECT_ERROR(t->setSparse({4}, {1}));
  EXPECT_ERROR(t->setSparse({0, 1}, {1}));
  EXPECT_ERROR(make({4}, Type::int32)->setSparse({0}, {1}));
}

TEST_F(Tensors, GoToAndFromItems) {
  io::Item item;
  make({1, 3}, Type::float16)->get(item, "x");
  EXPECT_EQ(item.name, "x");
  const Tensor t = make({1, 3}, Type::float16);
  t->set(0);
  t->set(item);
  EXPECT_VALUES(t, {0, 1, 2});
  EXPECT_ERROR(make({3}, Type::float16)->set(item));
  EXPECT_ERROR(make({1, 3})->set(item));
  item.bytes.resize(2);
  EXPECT_ERROR(t->set(item));
}

TEST_F(Tensors, CopyAndSwapContents) {
  const Tensor a = make({3});
  const Tensor b = make({3});
  const float* memory = a->data();
  b->set(5);
  a->swap(b);
  EXPECT_VALUES(a, {5, 5, 5});
  EXPECT_NE(a->hash(), b->hash());
  a->copyFrom(b);
  EXPECT_VALUES(a, {0, 1, 2});
  EXPECT_EQ(a->data(), memory);
  EXPECT_EQ(a->hash(), b->hash());
  EXPECT_NE(a->hash(1), a->hash());
  EXPECT_ERROR(a->copyFrom(make({1, 3})));
  EXPECT_ERROR(a->swap(make({3}, Type::int32)));
  EXPECT_ERROR(a->copyFrom(nullptr));
}

TEST_F(Tensors, ASubtensorSharesMemory) {
  const Tensor t = make({2, 3});
  const Tensor part = t->subtensor(2, 3);
  EXPECT_EQ(part->shape(), Shape({1, 3}));
  part->set(9);
  EXPECT_VALUES(t, {0, 1, 9, 9, 9, 5});
  EXPECT_ERROR(t->subtensor(4, 3));
  EXPECT_ERROR(t->subtensor(SIZE_MAX, 2));
}

TEST_F(Tensors, WrapTheCallersMemory) {
  Floats first{1, 2};
  Floats second{3, 4};
  const auto piece = [](Floats& values, size_t bytes) {
    return MemoryPiece::New(reinterpret_cast<uint8_t*>(values.data()), bytes);
  };
  const Tensor t = TensorBase::New(piece(first, 8), {2}, Type::float32, g->getBackend());
  EXPECT_EQ(t->memory()->data<float>(), first.data());
  EXPECT_EQ(t->memory()->size(), 8);
  t->reset(piece(second, 8));
  EXPECT_VALUES(t, second);
  t->reset(piece(second, 4));
  EXPECT_ERROR(t->get(1));
}

TEST_F(Tensors, DebugShowsStatisticsAndTheEdges) {
  std::istringstream text(make({2, 20})->debug(1, 2));
  std::string line;
  std::getline(text, line);
  EXPECT_TRUE(line.starts_with("shape=2x20 size=40 type=float32 device=cpu0")) << line;
  std::getline(text, line);
  EXPECT_TRUE(mentions(line, {"min: 0.0", "max: 39.0", "l2-norm: 143.3"}));
  std::getline(text, line, '\0');
  EXPECT_TRUE(mentions(line, {"[[", " 1.0", "...", "18.0", "21.0", "39.0", "]]"}));
  EXPECT_FALSE(mentions(line, {"17.0"}));
  EXPECT_TRUE(mentions(make({0, 2})->debug(), {"size=0"}));
}

}  // namespace
}  // namespace weft::test
