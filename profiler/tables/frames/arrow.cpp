#include "profiler/tables/frames/arrow.h"

#include <cerrno>
#include <deque>

namespace weft::tables {
namespace {

constexpr std::int64_t kArrowNullable = 2;

/// What a schema or an array points to. A reader may move a child out, and leave it marked
/// released.
template <typename Struct>
struct ArrowParts {
  std::string name;
  std::shared_ptr<const Frame> frame;
  std::vector<const void*> buffers;
  std::deque<Struct> owned;
  std::vector<Struct*> children;
  Struct* dictionary = nullptr;

  ArrowParts() = default;
  ArrowParts(const ArrowParts&) = delete;
  ArrowParts& operator=(const ArrowParts&) = delete;
  ~ArrowParts() {
    for (Struct& part : owned) {
      if (part.release != nullptr) part.release(&part);
    }
  }

  Struct* own(const Struct& part) { return &owned.emplace_back(part); }
};

template <typename Struct>
Struct with_parts(Struct whole, std::unique_ptr<ArrowParts<Struct>> parts) {
  whole.n_children = std::ssize(parts->children);
  whole.children = parts->children.data();
  whole.dictionary = parts->dictionary;
  whole.private_data = parts.release();
  whole.release = [](Struct* self) {
    delete static_cast<ArrowParts<Struct>*>(self->private_data);
    self->release = nullptr;
  };
  return whole;
}

const char* arrow_format(CellType type) {
  switch (type) {
    case CellType::kInt64:
      return "l";
    case CellType::kFloat64:
      return "g";
    case CellType::kBool:
      return "b";
    case CellType::kText:
      return "U";
    case CellType::kCodedText:
      return "i";
    case CellType::kInt64List:
      break;
  }
  return "+L";
}

ArrowSchema column_schema(std::string name, CellType type) {
  auto parts = std::make_unique<ArrowParts<ArrowSchema>>();
  parts->name = std::move(name);
  if (type == CellType::kCodedText) {
    parts->dictionary = parts->own(column_schema("", CellType::kText));
  } else if (type == CellType::kInt64List) {
    parts->children = {parts->own(column_schema("item", CellType::kInt64))};
  }
  const ArrowSchema schema{
      .format = arrow_format(type), .name = parts->name.c_str(), .flags = kArrowNullable};
  return with_parts(schema, std::move(parts));
}

ArrowArray with_buffers(std::size_t size, std::size_t null_count,
                        std::unique_ptr<ArrowParts<ArrowArray>> parts) {
  const ArrowArray array{.length = static_cast<std::int64_t>(size),
                         .null_count = static_cast<std::int64_t>(null_count),
                         .n_buffers = std::ssize(parts->buffers),
                         .buffers = parts->buffers.data()};
  return with_parts(array, std::move(parts));
}

ArrowArray column_array(const CellArray& cells, const std::shared_ptr<const Frame>& frame) {
  auto parts = std::make_unique<ArrowParts<ArrowArray>>();
  parts->frame = frame;
  parts->buffers = {cells.null_count > 0 ? cells.validity.data() : nullptr, cells.values};
  if (cells.type == CellType::kText) {
    parts->buffers.push_back(cells.text.data());
  } else if (cells.type == CellType::kCodedText) {
    parts->dictionary = parts->own(column_array(*cells.child, frame));
  } else if (cells.type == CellType::kInt64List) {
    parts->children = {parts->own(column_array(*cells.child, frame))};
  }
  return with_buffers(cells.size, cells.null_count, std::move(parts));
}

struct FrameReader {
  std::shared_ptr<const Frame> frame;
  std::size_t next_batch = 0;

  /// At the end, an array that is marked released.
  ArrowArray next() {
    const std::vector<CellArray>& batches = frame->columns.front().batches;
    while (next_batch < batches.size() && batches[next_batch].size == 0) ++next_batch;
    if (next_batch == batches.size()) return {};
    auto parts = std::make_unique<ArrowParts<ArrowArray>>();
    parts->buffers = {nullptr};
    for (const FrameColumn& column : frame->columns) {
      parts->children.push_back(parts->own(column_array(column.batches[next_batch], frame)));
    }
    return with_buffers(batches[next_batch++].size, 0, std::move(parts));
  }
};

FrameReader& reader_of(ArrowArrayStream* stream) {
  return *static_cast<FrameReader*>(stream->private_data);
}

/// Nothing may be thrown into the reader, and only allocation can fail.
template <typename Work>
int error_number_of(const Work& work) {
  try {
    work();
    return 0;
  } catch (const std::bad_alloc&) {
    return ENOMEM;
  }
}

}  // namespace

ArrowSchema arrow_schema(const Frame& frame) {
  auto parts = std::make_unique<ArrowParts<ArrowSchema>>();
  for (const FrameColumn& column : frame.columns) {
    parts->children.push_back(parts->own(column_schema(column.name, column.type)));
  }
  return with_parts(ArrowSchema{.format = "+s", .name = ""}, std::move(parts));
}

ArrowArrayStream arrow_stream(std::shared_ptr<const Frame> frame) {
  return {.get_schema =
              [](ArrowArrayStream* self, ArrowSchema* out) {
                return error_number_of([&] { *out = arrow_schema(*reader_of(self).frame); });
              },
          .get_next =
              [](ArrowArrayStream* self, ArrowArray* out) {
                return error_number_of([&] { *out = reader_of(self).next(); });
              },
          .get_last_error = [](ArrowArrayStream* /*self*/) { return "out of memory"; },
          .release =
              [](ArrowArrayStream* self) {
                delete &reader_of(self);
                self->release = nullptr;
              },
          .private_data = new FrameReader{std::move(frame)}};
}

}  // namespace weft::tables
