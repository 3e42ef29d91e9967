#pragma once

#include <array>
#include <string>
#include <vector>

/// What the benchmark and export dialogs ask for.
namespace weft::gui {

inline constexpr std::array kBenchOps = {"all_gather_matmul",
                                         "matmul_reduce_scatter",
                                         "pass_q_decode",
                                         "all_reduce",
                                         "all_reduce_coalesced",
                                         "all_gather",
                                         "reduce_scatter",
                                         "broadcast",
                                         "reduce",
                                         "all_to_all",
                                         "all_to_all_single",
                                         "sendrecv",
                                         "barrier"};
inline constexpr std::array kBenchBackends = {"shm", "cuda", "nccl", "auto"};

/// `weft bench` checks the values, and its refusal is shown in the dialog.
struct BenchForm {
  std::string op = kBenchOps[0];
  std::string backend = kBenchBackends[0];
  std::string ranks = "2";
  std::string shape = "512,512,512";
  std::string min_bytes = "4K";
  std::string max_bytes = "4M";
  std::string link;
  std::string name;

  bool takes_shape() const { return op.find("matmul") != std::string::npos; }
  bool takes_sizes() const { return !takes_shape() && op != "barrier" && op != "pass_q_decode"; }
  /// What follows "weft".
  std::vector<std::string> words() const;
  std::string command_line() const;
};

struct ExportForm {
  std::string file;  ///< Its suffix chooses the format.
  bool whole_run = false;

  /// Names the file after a run, in the folder and format used last.
  void name_after(const std::string& run);
  void set_suffix(const std::string& suffix);
  /// Empty if it names no format.
  std::string suffix() const;
  bool replaces_a_file() const;
};

}  // namespace weft::gui
