// Writes train.npz and test.npz for the `images` example: noisy pictures of four shapes.
#include <weft/io.h>

#include <iostream>
#include <random>

using namespace weft;

namespace {

constexpr int kSide = 16;

/// A square, a diamond, a plus or a cross, around (0, 0).
bool isInked(int shape, int x, int y, int radius) {
  const int far = std::max(std::abs(x), std::abs(y));
  const int near = std::min(std::abs(x), std::abs(y));
  const bool outlines[] = {far == radius, far + near == radius, near == 0, near == far};
  return far <= radius && outlines[shape];
}

void writePictures(const std::string& file, int count, std::mt19937& random) {
  std::normal_distribution<float> noise(0, 0.3f);
  std::vector<float> pixels;
  std::vector<int64_t> shapes(count);
  for (int64_t& shape : shapes) {
    const auto between = [&](int low, int high) {
      return std::uniform_int_distribution(low, high)(random);
    };
    shape = between(0, 3);
    const int radius = between(3, 5);
    const int left = between(radius, kSide - 1 - radius);
    const int top = between(radius, kSide - 1 - radius);
    for (int i = 0; i < kSide * kSide; ++i)
      pixels.push_back((isInked(shape, i % kSide - left, i / kSide - top, radius) ? 1.f : 0.f) +
                       noise(random));
  }
  std::vector<io::Item> arrays{io::fromVector(pixels, "x"), io::fromVector(shapes, "y")};
  arrays[0].shape = {count, 1, kSide, kSide};
  arrays[1].shape = {count};
  io::saveItems(file, arrays);
}

}  // namespace

int main() try {
  std::mt19937 random(1);
  writePictures("train.npz", 3200, random);
  writePictures("test.npz", 500, random);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
