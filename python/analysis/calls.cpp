#include "python/analysis/calls.h"

#include <nanobind/nanobind.h>

#include <future>

#include "profiler/source/hang.h"
#include "profiler/source/source.h"
#include "storage/model/text.h"
#include "weft/error.h"

namespace weft::python {
namespace {

namespace nb = nanobind;

/// Python runs signal handlers only when asked. People notice no delay of this length.
constexpr std::chrono::milliseconds kSignalInterval(20);

[[noreturn]] void raise_as(const char* type, const std::string& message) {
  const nb::object found = nb::module_::import_("weft._errors").attr(type);
  PyErr_SetString(found.ptr(), model::printable(message).c_str());
  throw nb::python_error();
}

const char* error_class(ErrorCode code) {
  if (code == ErrorCode::kInvalidArgument) return "ArgumentError";
  return code == ErrorCode::kBadInput ? "InputError" : "Error";
}

}  // namespace

void call_interruptibly(const std::function<void(const std::stop_token&)>& work) {
  std::stop_source stop;
  std::future<void> done = std::async(std::launch::async, work, stop.get_token());
  const auto has_ended = [&] {
    const nb::gil_scoped_release released;
    return done.wait_for(kSignalInterval) == std::future_status::ready;
  };
  while (!has_ended()) {
    if (PyErr_CheckSignals() == 0) continue;
    stop.request_stop();
    {
      const nb::gil_scoped_release released;
      done.wait();
    }
    throw nb::python_error();
  }
  try {
    done.get();
  } catch (const source::UnknownSource& error) {
    raise_as("NotFoundError", error.what());
  } catch (const source::HangEvidence& error) {
    raise_as("InputError", error.what() + std::string(" In Python, that is weft.hang()."));
  } catch (const Error& error) {
    raise_as(error_class(error.code()), error.what());
  }
}

}  // namespace weft::python
