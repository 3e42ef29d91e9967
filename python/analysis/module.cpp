// weft._analysis. python/weft/_analysis.pyi has its types, and the package words its documentation.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "profiler/export/export.h"
#include "profiler/export/prediction.h"
#include "profiler/source/hang.h"
#include "profiler/tables/caveats.h"
#include "profiler/tables/frames/events.h"
#include "profiler/tables/hang.h"
#include "profiler/tables/text/diff.h"
#include "profiler/tables/text/report.h"
#include "profiler/tables/text/whatif.h"
#include "python/analysis/frames.h"
#include "python/analysis/open_run.h"

namespace weft::python {
namespace {

namespace nb = nanobind;
using std::filesystem::path;
using Texts = std::vector<std::string>;

/// A command's JSON, its text, its tables, and the warnings that it would print.
using Answer = std::tuple<std::string, std::string, std::map<std::string, SharedFrame>, Texts>;

Texts warning_texts(const std::vector<model::Warning>& warnings) {
  Texts texts;
  for (const model::Warning& warning : warnings) texts.push_back(tables::warning_text(warning));
  return texts;
}

std::shared_ptr<OpenRun> open_run(const path& source, const path& store,
                                  const std::map<std::string, std::string>& part,
                                  const std::map<std::string, Texts>& rules) {
  std::shared_ptr<OpenRun> opened;
  call_interruptibly([&](const std::stop_token& stop) {
    opened = std::make_shared<OpenRun>(source.string(), store,
                                       source::RuleTexts{rules.at("comm"), rules.at("compute"),
                                                         rules.at("ignore"), rules.at("rules")},
                                       analysis::Selection{part.at("ranks"), part.at("window"),
                                                           part.at("steps"), part.at("step_name")},
                                       stop);
  });
  return opened;
}

std::tuple<std::string, std::string, Texts> describe_run(OpenRun& self) {
  return self.ask([&] {
    Texts warnings = warning_texts(self.run().warnings);
    for (const tables::Caveat& caveat : tables::caveats_of(self.run().attributes)) {
      warnings.push_back(caveat.sentence);
    }
    return std::tuple(model::valid_utf8(self.run().name), tables::heading_text(self.analysis()),
                      warnings);
  });
}

SharedFrame named_frame(OpenRun& self, const std::string& name) {
  return self.ask([&] {
    if (name == "classes") return SharedFrame(tables::classes_table(self.analysis()));
    const tables::NamedTable& table = tables::find_table(name);
    return SharedFrame(table.make(self.results()));
  });
}

SharedFrame event_frame(OpenRun& self, const std::optional<std::string>& category, bool with_args) {
  return self.ask([&] {
    return SharedFrame(
        tables::events_frame(self.analysis(), {category, with_args}, self.shared_from_this()));
  });
}

Answer answer_report(OpenRun& self, bool all, bool collectives, bool per_step) {
  return self.ask([&] {
    const tables::Results results = self.results();
    return Answer(report_as_json(results, collectives),
                  report_as_text(results, {all, collectives, per_step}), {}, {});
  });
}

Answer answer_what_if(OpenRun& self, const Texts& scales, const std::string& like_peers,
                      bool no_host_syncs, bool fuse, const std::string& bucket_mb,
                      const std::string& bandwidth, const std::optional<path>& output,
                      const std::string& name, const path& store) {
  return self.ask([&] {
    const tables::ChangeTexts wanted{
        {.like_peers = like_peers, .no_host_syncs = no_host_syncs, .fuse = fuse},
        scales,
        bucket_mb,
        bandwidth};
    const analysis::Changes changes = wanted.read();
    if (output) writers::check_export(*output, {});
    if (!name.empty()) source::check_can_save(store, name);
    const tables::WhatIf what_if(self.analysis(), changes);
    what_if.check_has_work(self.run().name);
    tables::PredictionCopies copies{.output = output.value_or("").string()};
    if (output || !name.empty()) {
      model::Run run = labelled_prediction(what_if);
      if (output) writers::export_prediction(what_if, run, *output);
      if (!name.empty()) {
        const source::RunInfo saved = source::save_as(run, name, store);
        copies.saved_id = saved.id;
        copies.saved_name = saved.name;
      }
    }
    return Answer(what_if_as_json(what_if, copies), what_if_as_text(what_if),
                  {{"critical_path", SharedFrame(frame_of(path_change_table(what_if)))}},
                  warning_texts(what_if.outcome.warnings));
  });
}

void export_open_run(OpenRun& self, const path& output, std::int64_t width, std::int64_t scale,
                     const std::string& theme) {
  self.ask([&] {
    writers::export_selection(
        self.run(), self.analysis(), output,
        {.width = width, .scale = scale, .theme = theme, .stop = self.stop()});
    return true;
  });
}

Answer answer_diff(OpenRun& before, OpenRun& after, const std::string& metric,
                   const std::optional<std::string>& limit, bool anyway, bool all) {
  const auto summary_of = [](OpenRun& side) {
    return side.ask([&] { return summarise_run(side.analysis(), side.analysis().window()); });
  };
  tables::ComparedRuns compared{.before = summary_of(before), .after = summary_of(after)};
  const auto is_narrowed = [](OpenRun& side) {
    return side.ask([&] { return tables::is_narrowed(side.analysis().selection()); });
  };
  analysis::DiffOptions how{.is_narrowed = is_narrowed(before) || is_narrowed(after),
                            .anyway = anyway};
  Answer answer;
  call_interruptibly([&](const std::stop_token& /*stop*/) {
    if (!metric.empty()) how.metric = analysis::parse_metric(metric);
    if (limit) compared.limit_pct = tables::parse_limit_pct(*limit);
    const analysis::Diff& diff = compared.diff = compare_runs(compared.before, compared.after, how);
    compared.exceeds_limit = limit && exceeds_limit(diff, how, *compared.limit_pct);
    answer = {diff_as_json(compared),
              diff_as_text(compared, all),
              {{"figures", SharedFrame(tables::figure_changes_table(diff))},
               {"collectives", SharedFrame(tables::collective_changes_table(diff))},
               {"kernels", SharedFrame(tables::kernel_changes_table(diff.kernels))},
               {"host_ranges", SharedFrame(tables::range_changes_table(diff))},
               {"points", SharedFrame(tables::point_changes_table(diff))}},
              warning_texts(diff.warnings())};
  });
  return answer;
}

Answer answer_hang(const std::vector<path>& sources, const path& store, bool all) {
  Answer answer;
  call_interruptibly([&](const std::stop_token& stop) {
    const hang::Diagnosis diagnosis = source::diagnose_hang_or_run(
        Texts(sources.begin(), sources.end()), store, progress_until(stop));
    answer = {tables::hang_as_json(diagnosis),
              tables::hang_as_text(diagnosis, all),
              {{"faults", SharedFrame(tables::hang_faults_table(diagnosis))},
               {"waits", SharedFrame(tables::hang_waits_table(diagnosis))},
               {"ranks", SharedFrame(tables::hang_ranks_table(diagnosis))}},
              {}};
  });
  return answer;
}

std::vector<std::pair<std::string, std::string>> report_table_names() {
  std::vector<std::pair<std::string, std::string>> names;
  for (const tables::NamedTable& table : tables::report_tables()) {
    names.emplace_back(table.name, table.description);
  }
  return names;
}

void define_module(nb::module_& module) {
  source::leave_allocator_alone();
  // A thread or a traceback may hold an object until Python ends. It covers both modules.
  nb::set_leak_warnings(false);
  module.attr("__version__") = WEFT_VERSION;
  define_frame(module);
  nb::class_<OpenRun>(module, "OpenRun")
      .def("describe", describe_run)
      .def("table", named_frame)
      .def("events", event_frame, nb::arg().none(), nb::arg())
      .def("report", answer_report)
      .def("whatif", answer_what_if)
      .def("export", export_open_run);
  module.def("open", open_run);
  module.def("diff", answer_diff);
  module.def("hang", answer_hang);
  module.def("table_names", report_table_names);
  module.def("store_path", [](const path& given) {
    return nb::bytes(source::store_path(given.string()).c_str());
  });
}

}  // namespace
}  // namespace weft::python

NB_MODULE(_analysis, module) { weft::python::define_module(module); }
