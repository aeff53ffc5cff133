// The containers. Errors give the cause and the item; the caller adds the file's name.
#pragma once

#include <bit>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "weft/io.h"

namespace weft::io {

static_assert(std::endian::native == std::endian::little, "all formats are little-endian");

/// What a zip member's 16-bit name length leaves beside ".npy"; .bin files are held to it too.
constexpr size_t kMaxNameBytes = 65531;

/// `item.size()`, or an Error if an extent is negative or the product overflows.
size_t checkedSize(const Item& item);
/// The item's data, or an Error if it holds less than its shape needs.
std::string_view checkedData(const Item& item);

std::vector<LazyItem> openNpz(const std::string& path, size_t fileBytes);
void writeNpz(const std::string& path, const std::vector<const Item*>& items);

/// The item points into `file`, unless its elements had to be put in order.
Item readNpy(std::string_view file, const std::string& name);
void writeNpy(const std::string& path, const std::vector<const Item*>& items);

/// The items point into `file`, but for the metadata.
std::vector<Item> readSafetensors(std::string_view file);
void writeSafetensors(const std::string& path, const std::vector<const Item*>& items);

/// The size of an image whose end is not known.
constexpr size_t kUnknownSize = PTRDIFF_MAX;
/// With `map`, items point into `image` where they can.
std::vector<Item> readBin(const char* image, size_t size, bool map);
void writeBin(const std::string& path, const std::vector<const Item*>& items);

}  // namespace weft::io
