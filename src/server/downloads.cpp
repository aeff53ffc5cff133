#include "downloads.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "urls.h"

namespace weft::server {
namespace {

std::string newSecret() {
  std::array<unsigned char, 16> bits{};
  if (getentropy(bits.data(), bits.size()) != 0)
    refuse(Status::failed, "The system has no random numbers");
  return fmt::format("{:02x}", fmt::join(bits, ""));
}

}  // namespace

// Counting each as at least a page bounds their number too.
size_t Downloads::File::size() const { return std::max<size_t>(response.body->size(), 4096); }

template <class Condition>
void Downloads::dropIf(const Condition& condition) {
  std::erase_if(files_, [&](const auto& entry) {
    if (!condition(entry.second)) return false;
    bytes_ -= entry.second.size();
    return true;
  });
}

void Downloads::requireCapacity() {
  const std::lock_guard lock(mutex_);
  // A file that is still being sent would keep its memory.
  if (bytes_ >= limits_.downloadsSize)
    dropIf([](const File& file) { return file.isFetched && file.response.body.use_count() == 1; });
  if (bytes_ >= limits_.downloadsSize)
    refuse(Status::unavailable, "Too many translated files are waiting to be fetched");
}

std::string Downloads::add(const std::string& name, std::string bytes) {
  // As an attachment of no known type, a translated page never runs as one of the server's own.
  File file{{"application/octet-stream", std::move(bytes)}, Clock::now()};
  file.response.headers = {
      {"Content-Disposition",
       fmt::format("attachment; filename=\"{0}\"; filename*=UTF-8''{0}", percentEncoded(name))}};
  std::string secret = newSecret() + std::filesystem::path(name).extension().string();
  const std::lock_guard lock(mutex_);
  bytes_ += file.size();
  files_.emplace(secret, std::move(file));
  return secret;
}

Response Downloads::fetch(const std::string& secret) {
  const std::lock_guard lock(mutex_);
  const auto found = files_.find(secret);
  if (found == files_.end() || Clock::now() - found->second.added > limits_.downloadTime)
    refuse(Status::notFound, "There is no such file, or it has expired");
  found->second.isFetched = true;
  return found->second.response;
}

void Downloads::dropExpired() {
  const std::lock_guard lock(mutex_);
  dropIf([&, now = Clock::now()](const File& file) {
    return now - file.added > limits_.downloadTime;
  });
}

bool Downloads::isAwaited() const {
  constexpr std::chrono::seconds kPatience{10};
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(files_, [&, now = Clock::now()](const auto& entry) {
    const File& file = entry.second;
    return file.response.body.use_count() > 1 || (!file.isFetched && now - file.added < kPatience);
  });
}

size_t Downloads::bytes() const {
  const std::lock_guard lock(mutex_);
  return bytes_;
}

}  // namespace weft::server
