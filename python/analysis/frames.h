#pragma once

#include <nanobind/nanobind.h>

#include "profiler/tables/frames/frame.h"

namespace weft::python {

/// What the class Frame of the module holds.
struct SharedFrame {
  explicit SharedFrame(tables::Frame made)
      : frame(std::make_shared<const tables::Frame>(std::move(made))) {}
  explicit SharedFrame(const tables::Table& table)
      : SharedFrame(frame_of(table.in(tables::kListing))) {}

  std::shared_ptr<const tables::Frame> frame;
};

void define_frame(nanobind::module_& module);

}  // namespace weft::python
