#include <algorithm>
#include <map>
#include <numeric>

#include "core/fused/cost_model.h"
#include "profiler/analysis/whatif/edits.h"

namespace weft::analysis {
namespace {

/// The size at which gloo's latency and its bytes take equally long: 0.25 ms, at 1 GB/s.
constexpr double kEvenBytesOnHost = 250e3;

}  // namespace

Latencies::Latencies(const Analysis& analysis) {
  std::map<Key, std::map<std::int64_t, std::vector<double>>> times_ns;
  for (const Collective& one : analysis.collectives()->matched) {
    if (one.bytes)
      times_ns[{one.group, op_family(one.op)}][*one.bytes].push_back(
          static_cast<double>(one.transfer_ns));
  }
  on_device_ = std::ranges::any_of(analysis.ranks(), &RankFacts::on_device);
  usual_ns_ = 1e9 * (on_device_ ? cost::kNcclLinkOnOneHost : cost::host_link(1, false)).latency_s;
  even_bytes_ = on_device_
                    ? cost::kNcclLinkOnOneHost.latency_s * cost::kNcclLinkOnOneHost.bytes_per_s
                    : kEvenBytesOnHost;
  for (auto& [key, sizes] : times_ns) latencies_ns_[key] = fit(sizes);
}

double Latencies::of(const Call& call) const {
  const auto found = latencies_ns_.find({call.group, op_family(call.op)});
  return found == latencies_ns_.end() ? usual_ns_ : found->second;
}

/// The quick calls show the rate, since a busy machine only ever adds time. The latency is what
/// the smallest calls take beyond their bytes. Sizes that are too alike give no slope, and then
/// small calls are split as on the usual link, and large ones get its latency.
double Latencies::fit(std::map<std::int64_t, std::vector<double>>& sizes) {
  constexpr std::size_t kQuickestOf = 10;
  constexpr double kLeastSizeRatio = 2;
  const auto quick_ns = [](std::vector<double>& times_ns) {
    std::ranges::sort(times_ns);
    return times_ns[times_ns.size() / kQuickestOf];
  };
  auto& [least, small_ns] = *sizes.begin();
  auto& [most, large_ns] = *sizes.rbegin();
  const auto small = static_cast<double>(least);
  const auto large = static_cast<double>(most);
  if (large == 0) return quick_ns(small_ns);
  const double mean_ns =
      std::reduce(small_ns.begin(), small_ns.end()) / static_cast<double>(small_ns.size());
  // What a busy host adds to each call, it adds whatever the size.
  const double call_ns = on_device_ ? quick_ns(small_ns) : mean_ns;
  if (large >= kLeastSizeRatio * small) {
    const double ns_per_byte = (quick_ns(large_ns) - quick_ns(small_ns)) / (large - small);
    return std::clamp(call_ns - small * ns_per_byte, 0.0, call_ns);
  }
  is_assumed = true;
  if (small > even_bytes_) return std::min(usual_ns_ + call_ns - quick_ns(small_ns), call_ns);
  return call_ns - quick_ns(small_ns) * small / (small + even_bytes_);
}

}  // namespace weft::analysis
