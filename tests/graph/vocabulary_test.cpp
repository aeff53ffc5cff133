// The small types that the API is spoken in: handles, globals, shapes, element types and devices.
#include <unordered_set>

#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

template <class T>
std::string printed(const T& value) {
  std::ostringstream out;
  out << value;
  return out.str();
}

struct Base : Counted {};
struct Tracked : Base {
  explicit Tracked(int& living) : living_(++living) {}
  ~Tracked() override { --living_; }
  int& living_;
};

TEST(Handles, CountTheirObject) {
  int living = 0;
  IPtr<Base> base = INew<Tracked>(living);
  IPtr<Base> fromRaw = base.get();
  base.reset();
  EXPECT_FALSE(base);
  EXPECT_EQ(living, 1);
  base.swap(fromRaw);
  EXPECT_EQ(&(*std::dynamic_pointer_cast<Tracked>(base)).living_, &living);
  base = living > 1 ? base : nullptr;
  EXPECT_EQ(living, 0);
}

TEST(Handles, CompareHashAndPrintAsAddresses) {
  const IPtr<Base> a = INew<Base>();
  const IPtr<Base> b = INew<Base>();
  EXPECT_TRUE(a != b && a != nullptr && IPtr<Base>() == nullptr && (a < b) != (b < a));
  EXPECT_EQ((std::unordered_set{a, b, a}).size(), 2);
  EXPECT_EQ(printed(a), printed(a.get()));
  EXPECT_FALSE(std::dynamic_pointer_cast<Tracked>(a));
  static_assert(std::is_same_v<Ptr<int>, std::shared_ptr<int>> &&
                std::is_same_v<Weak<int>, std::weak_ptr<int>> &&
                std::is_same_v<UPtr<int>, std::unique_ptr<int>> &&
                std::is_same_v<WExpr, Chainable<Tensor>*> && std::is_same_v<IndexType, uint32_t>);
}

TEST(Globals, AbortThrows) {
  setThrowExceptionOnAbort(false);
  EXPECT_TRUE(getThrowExceptionOnAbort());
  const auto check = [](int value) { ABORT_IF(value > 1, "{} is over {}", value, Shape{1}); };
  check(1);
  EXPECT_ERROR(check(2), "2 is over shape=1 size=1");
  EXPECT_ERROR(ABORT("plain"), "plain");
  static_assert(std::is_base_of_v<std::runtime_error, Error> &&
                std::is_base_of_v<Error, AllocationException> &&
                std::is_base_of_v<Error, ShapeSizeException>);
}

TEST(Globals, HashCombineDependsOnValuesAndOrder) {
  const auto combined = [](int first, int second) {
    size_t seed = util::hash<std::string>()("seed");
    util::hash_combine(seed, first);
    util::hash_combine(seed, second);
    return seed;
  };
  EXPECT_EQ(combined(1, 2), combined(1, 2));
  EXPECT_NE(combined(1, 2), combined(2, 1));
}

TEST(Float16, EveryValueSurvivesFloatAndTiesGoToEven) {
  const auto withBits = [](int bits) {
    return std::bit_cast<float16>(static_cast<uint16_t>(bits));
  };
  for (int bits = 0; bits < 0x7bff; ++bits) {
    const float value = withBits(bits);
    ASSERT_EQ(float16(value).bits, bits);
    ASSERT_EQ(float16(-value).bits, bits | 0x8000);
    ASSERT_EQ(float16((value + withBits(bits + 1)) / 2).bits, bits + bits % 2);
  }
  EXPECT_EQ(float{withBits(1)}, 0x1p-24f);
  EXPECT_EQ(float16(1).bits, 0x3c00);
}

TEST(Shapes, HoldAndEditExtents) {
  EXPECT_EQ(Shape(), Shape({1}));
  Shape shape = std::vector{2, 3, 4};
  EXPECT_EQ(shape.size(), 3);
  EXPECT_EQ(shape[-1], 4);
  shape.dim(0) = 5;
  shape.set(size_t{1}, size_t{6});
  shape.back() = 7;
  EXPECT_EQ(std::vector(shape.rbegin(), shape.rend()), (std::vector{7, 6, 5}));
  EXPECT_EQ(shape.data()[1], shape[size_t{1}]);
  shape.resize(1);
  shape.resize(3);
  EXPECT_EQ(shape, Shape({5, 1, 1}));
  EXPECT_ERROR(shape[3]);
  EXPECT_ERROR(shape.dim(-4));
  EXPECT_ERROR(shape.resize(9));
  EXPECT_ERROR(Shape(std::vector(9, 1)));
}

TEST(Shapes, CountAndLocateElements) {
  const Shape shape{2, 3, 4};
  EXPECT_EQ(shape.elements(), 24);
  EXPECT_EQ(shape.stride(0), 12);
  EXPECT_EQ(shape.stride(-1), 1);
  EXPECT_EQ(shape.axis(-2), 1);
  std::vector<int> coordinates;
  shape.dims(17, coordinates);
  EXPECT_EQ(coordinates, (std::vector{1, 1, 1}));
  EXPECT_EQ(shape.fromAxes({0, -1}), Shape({2, 1, 4}));

  const Shape large{65536, 65536};
  EXPECT_EQ(large.elements<size_t>(), size_t{1} << 32);
  EXPECT_THROW(large.elements(), ShapeSizeException);
  EXPECT_THROW(Shape(std::vector(4, INT_MAX)).elements<size_t>(), ShapeSizeException);
}

TEST(Shapes, Broadcast) {
  EXPECT_EQ(Shape::broadcast({Shape{2, 1, 3}, Shape{4, 1}, Shape{1}}), Shape({2, 4, 3}));
  EXPECT_EQ(Shape::broadcast({Shape{0, 1}, Shape{1, 3}}), Shape({0, 3}));
  EXPECT_ERROR(Shape::broadcast({Shape{2}, Shape{3}}));
  const Graph g = makeGraph();
  const Expr a = g->ones({2, 1});
  const Expr b = g->ones({3});
  g->forward();
  EXPECT_EQ(Shape::broadcast({a, b}), Shape({2, 3}));
  EXPECT_EQ(Shape::broadcast(std::vector{a->val(), b->val()}), Shape({2, 3}));
}

TEST(Shapes, CompareAndPrint) {
  EXPECT_NE(Shape({1, 3}), Shape({3}));
  EXPECT_NE(Shape({2, 3}).hash(), Shape({3, 2}).hash());
  const std::string text = Shape{2, 3};
  EXPECT_EQ(text, "shape=2x3 size=6");
  EXPECT_EQ(printed(Shape{2, 3}), text);
}

TEST(Slices, SelectAndResolve) {
  EXPECT_EQ(Slice(), Slice(0, INT_MAX, 1));
  EXPECT_EQ(Slice(2), Slice(2, 3, 1));
  Slice last;
  last = -1;
  EXPECT_EQ(last, Slice(-1, Slice::END));
  EXPECT_EQ(Shape({2, 5}).slice(last, -1), Slice(4, 5));
  EXPECT_EQ(Shape({2, 5}).slice(Slice(-4, -1, 2), 1), Slice(1, 4, 2));
}

TEST(Types, HaveTheValuesThatFilesStore) {
  // clang-format off
  const std::map<std::string, size_t> values{
      {"int8", 0x101}, {"int16", 0x102}, {"int32", 0x104}, {"int64", 0x108},
      {"uint8", 0x201}, {"uint16", 0x202}, {"uint32", 0x204}, {"uint64", 0x208},
      {"float16", 0x402}, {"float32", 0x404}, {"float64", 0x408},
      {"packed16", 0x802}, {"packed8avx2", 0x1801}, {"packed8avx512", 0x2801},
      {"intgemm8", 0x10001}, {"intgemm8ssse3", 0x18001}, {"intgemm8avx2", 0x11001},
      {"intgemm8avx512", 0x12001}, {"intgemm8avx512vnni", 0x13001}, {"intgemm16", 0x10002},
      {"intgemm16sse2", 0x14002}, {"intgemm16avx2", 0x11002}, {"intgemm16avx512", 0x12002}};
  // clang-format on
  for (const auto& [name, value] : values) {
    const Type type = typeFromString(name);
    EXPECT_EQ(static_cast<size_t>(type), value);
    EXPECT_EQ(printed(type), name);
    EXPECT_EQ(sizeOf(type), value & 0xff);
    EXPECT_EQ(isFloat(type), name.starts_with("float"));
    EXPECT_EQ(isUnsignedInt(type), name.starts_with("uint"));
    EXPECT_EQ(isPacked(type), name.starts_with("packed"));
    EXPECT_EQ(isIntgemm(type), name.starts_with("intgemm"));
    EXPECT_EQ(isSignedInt(type), name.starts_with("int") && !isIntgemm(type));
    EXPECT_EQ(isInt(type), isSignedInt(type) || isUnsignedInt(type));
  }
  EXPECT_TRUE(isFloat(typeFromString("bfloat16")));
  EXPECT_ERROR(typeFromString("float8"), "float8");
}

TEST(Types, MatchCppTypes) {
  EXPECT_EQ(typeId<uint16_t>(), Type::uint16);
  EXPECT_TRUE(matchType<double>(Type::float64) && !matchType<float>(Type::int32));
  EXPECT_ERROR(matchOrAbort<float>(Type::float16), "float32", "float16");
  EXPECT_TRUE(isSameTypeClass(Type::int8, Type::int64) &&
              !isSameTypeClass(Type::int8, Type::uint8));
  EXPECT_EQ(requiredBytes({2, 3}, Type::float16), 12);
  EXPECT_EQ(requiredBytes({2, 3}, Type::intgemm8), 10);
}

TEST(Types, LimitsAreThoseOfTheNarrowerType) {
  const NumericLimits<float> half(Type::float16);
  EXPECT_VALUES(Floats{half.max, half.min, half.lowest, half.infinity},
                {65504, 0x1p-14, -65504, kInf}, kExact);
  EXPECT_EQ(NumericLimits<float>(Type::float64).max, std::numeric_limits<float>::max());
  EXPECT_EQ(NumericLimits<int>(Type::int8).lowest, -128);
  EXPECT_EQ(NumericLimits<int16_t>(Type::uint64).max, INT16_MAX);
}

TEST(Devices, AreNamed) {
  EXPECT_EQ(DeviceId(), GPU0);
  EXPECT_NE(CPU7, GPU7);
  EXPECT_EQ(CPU3.typeAsString(), "cpu");
  EXPECT_EQ(printed(CPU3), "cpu3");
  EXPECT_EQ(std::string(GPU1), "gpu1");
}

}  // namespace
}  // namespace weft::test
