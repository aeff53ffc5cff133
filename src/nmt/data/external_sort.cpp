#include "data/external_sort.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "text/files.h"

namespace weft::nmt {
namespace {

constexpr auto kFrontKey = [](const auto& run) { return run.front.key; };

}  // namespace

ExternalSort::ExternalSort(size_t memoryBytes, std::string folder)
    : memoryBytes_(memoryBytes), folder_(std::move(folder)) {}

void ExternalSort::add(uint64_t key, std::string bytes) {
  heldBytes_ += bytes.capacity() + 2 * sizeof(Record);
  records_.push_back({key, std::move(bytes)});
  if (heldBytes_ > memoryBytes_) spill();
}

void ExternalSort::spill() {
  if (!file_) {
    std::string name = folder_ + "/weft-XXXXXX";
    const int descriptor = mkostemp(name.data(), O_CLOEXEC);
    if (descriptor < 0) throwSystemError("cannot shuffle the corpus in", folder_);
    unlink(name.c_str());
    file_.reset(fdopen(descriptor, "w+"));
  }
  std::ranges::sort(records_, {}, &Record::key);
  const size_t start = runs_.empty() ? 0 : runs_.back().end;
  for (const Record& record : std::exchange(records_, {})) {
    const uint64_t head[] = {record.key, record.bytes.size()};
    std::fwrite(head, sizeof head, 1, file_.get());
    std::fwrite(record.bytes.data(), 1, record.bytes.size(), file_.get());
  }
  if (std::fflush(file_.get()) != 0 || std::ferror(file_.get()) != 0)
    throwSystemError("cannot shuffle the corpus in", folder_);
  runs_.push_back({start, static_cast<size_t>(ftello(file_.get()))});
  heldBytes_ = 0;
}

void ExternalSort::read(Run& run, void* to, size_t count) const {
  constexpr size_t kBufferBytes = size_t{64} << 10;
  for (size_t done = 0; done < count;) {
    if (run.taken == run.buffer.size()) {
      run.buffer.resize(std::min(kBufferBytes, run.end - run.offset));
      if (pread(fileno(file_.get()), run.buffer.data(), run.buffer.size(),
                static_cast<off_t>(run.offset)) != std::ssize(run.buffer))
        throwSystemError("cannot read the shuffled corpus in", folder_);
      run.offset += run.buffer.size();
      run.taken = 0;
    }
    const size_t copied = run.buffer.copy(static_cast<char*>(to) + done, count - done, run.taken);
    run.taken += copied;
    done += copied;
  }
}

bool ExternalSort::advance(Run& run) const {
  if (run.offset == run.end && run.taken == run.buffer.size()) return false;
  uint64_t head[2];
  read(run, head, sizeof head);
  run.front = {head[0], std::string(head[1], '\0')};
  read(run, run.front.bytes.data(), head[1]);
  return true;
}

void ExternalSort::finishAdding() {
  if (file_ && !records_.empty()) spill();
  std::ranges::sort(records_, std::greater(), &Record::key);
  for (Run& run : runs_) advance(run);
  std::ranges::make_heap(runs_, std::greater(), kFrontKey);
}

bool ExternalSort::next(std::string& bytes) {
  if (std::exchange(isAdding_, false)) finishAdding();
  if (!records_.empty()) {
    bytes = std::move(records_.back().bytes);
    records_.pop_back();
    return true;
  }
  if (runs_.empty()) return false;
  std::ranges::pop_heap(runs_, std::greater(), kFrontKey);
  bytes = std::move(runs_.back().front.bytes);
  if (advance(runs_.back())) {
    std::ranges::push_heap(runs_, std::greater(), kFrontKey);
  } else {
    runs_.pop_back();
  }
  return true;
}

}  // namespace weft::nmt
