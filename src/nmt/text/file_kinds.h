// Telling a user that a file is of the wrong kind: what the file is, and what to do.
#pragma once

#include <cstdint>
#include <string>

namespace weft::nmt {

/// What a file is about to be read as.
enum class FileRole { model, vocabulary, config, shortlist, adapter, document, text };

/// The first eight bytes of a shortlist in Marian's binary format.
constexpr uint64_t kShortlistMagic = 0xF11A48D5013417F5;

/// Throws if the file's name and first bytes show that it is something else. A pipe, a missing file
/// and a file of an unknown kind pass, and are left to their readers.
void requireKind(const std::string& file, FileRole role);

/// Throws if the folder holds a model in a form that weft does not read.
void refuseForeignModelIn(const std::string& folder);

}  // namespace weft::nmt
