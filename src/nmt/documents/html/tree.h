// Gumbo's tree of a page, within limits.
#pragma once

#include <gumbo.h>

#include <memory_resource>
#include <string>
#include <string_view>

namespace weft::nmt {

class HtmlTree {
 public:
  /// Throws an Error if it is beyond the limits.
  HtmlTree(std::string_view source, std::string name);

  /// What the tree points into. Its places are those of the source.
  std::string_view page() const { return page_; }
  const GumboNode& root() const { return *root_; }
  void requireDepth(const GumboNode& element, size_t depth) const;

 private:
  void requireAttributes(size_t count) const;
  void* allocate(size_t size);
  void checkLatestNode();

  std::string page_;
  std::string name_;
  std::pmr::monotonic_buffer_resource memory_;
  size_t bytesLeft_;
  /// The last block that had the size of a node.
  GumboNode* latest_ = nullptr;
  size_t line_ = 1;
  size_t attributes_ = 0;
  const GumboNode* root_ = nullptr;
};

}  // namespace weft::nmt
