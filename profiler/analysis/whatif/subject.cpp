#include "profiler/analysis/whatif/subject.h"

#include <algorithm>
#include <cctype>
#include <cmath>

namespace weft::analysis::whatif {
namespace {

bool names_gemm_operator(std::string_view name) {
  return name == "aten::mm" || name == "aten::addmm" || name == "aten::_scaled_mm";
}

bool names_gemm(std::string_view label) {
  if (label.starts_with("aten::")) return names_gemm_operator(label);
  std::string name(label);
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  const auto has_any = [&](std::initializer_list<std::string_view> words) {
    return std::any_of(words.begin(), words.end(),
                       [&](std::string_view word) { return name.find(word) != std::string::npos; });
  };
  // Convolutions and attention are built from GEMM templates, and FBGEMM is mostly embeddings.
  return has_any({"gemm", "nvjet", "cijk_", "matmul"}) &&
         !has_any({"fbgemm", "implicit", "convolve", "fprop", "dgrad", "wgrad", "fmha", "flash",
                   "attention", "finalize"});
}

}  // namespace

GemmLabels::GemmLabels(const model::LabelTable& labels) {
  for (const model::Label& label : labels) {
    is_gemm.push_back(names_gemm(label.name));
    is_operator.push_back(names_gemm_operator(label.name));
  }
}

std::vector<model::EventId>::const_iterator Subject::gemm_from(std::int64_t time_ns) const {
  return std::partition_point(gemms.begin(), gemms.end(), [&](model::EventId gemm) {
    return events().start_ns[gemm] < time_ns;
  });
}

Subject make_subject(const model::Run& run, const Collectives& collectives,
                     const GemmLabels& labels, std::uint32_t index, const RankView& view) {
  Subject rank{run, collectives, labels, index, view, view.work, view.activity, {}};
  const model::Events& events = rank.events();
  for (model::EventId event = 0; event < events.size(); ++event) {
    if (view.work.events[event] == Work::kCompute && labels.is_gemm[events.label[event]]) {
      rank.gemms.push_back(event);
    }
  }
  sort_outermost_first(events, rank.gemms);
  return rank;
}

double exposed_transfer_ns(const Call& call) {
  if (call.busy_ns <= 0) return 0;
  return static_cast<double>(call.busy_ns - call.wait_ns.value_or(0)) *
         static_cast<double>(call.exposed_ns) / static_cast<double>(call.busy_ns);
}

Estimate estimate_of(double likely_ns, double low_ns, double high_ns) {
  return {std::llround(likely_ns), std::llround(std::min(low_ns, likely_ns)),
          std::llround(std::max(high_ns, likely_ns))};
}

}  // namespace weft::analysis::whatif
