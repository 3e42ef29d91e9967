#include "profiler/import/dumps/document.h"

#include <fmt/format.h>

#include <algorithm>

#include "profiler/import/input_error.h"

namespace weft::readers {

void throw_dump_limit(std::string_view what, std::size_t limit) {
  throw BadFile(
      fmt::format("has over {} {}, which is past weft's limit. If it is a real dump, lower "
                  "TORCH_FR_BUFFER_SIZE.",
                  model::format_count(static_cast<std::int64_t>(limit)), what));
}

void Document::clear() {
  containers_.clear();
  items_.clear();
}

Datum Document::make(Datum::Kind kind) {
  if (containers_.size() == kMaxDumpValues) throw_dump_limit("values", kMaxDumpValues);
  containers_.emplace_back();
  return {kind, 0, {std::ssize(containers_) - 1}};
}

void Document::append(Datum container, std::span<const Datum> added) {
  Container& target = containers_[container.content.number];
  if (const std::size_t size = target.size + added.size(); size > target.capacity) {
    const std::size_t capacity = std::max(size, std::size_t{2} * target.capacity);
    const std::size_t first = items_.size();
    if (first + capacity > kMaxDumpValues) throw_dump_limit("values", kMaxDumpValues);
    items_.resize(first + capacity);
    std::copy_n(items_.data() + target.first, target.size, items_.data() + first);
    target.first = first;
    target.capacity = capacity;
  }
  for (const Datum& item : added) {
    if (item.is_container())
      target.depth = std::max(target.depth, containers_[item.content.number].depth + 1);
    items_[target.first + target.size++] = item;
  }
  if (target.depth > kMaxDumpDepth) throw_dump_limit("levels of nesting", kMaxDumpDepth);
}

}  // namespace weft::readers
