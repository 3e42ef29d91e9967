#pragma once

#include <array>
#include <string>
#include <vector>

#include "gui/state/dialogs/file_browser.h"
#include "storage/model/ops.h"

namespace weft::gui {

struct App;

/// Those that `weft bench` runs.
inline constexpr std::array kBenchOps = {model::Op::kAllGatherMatmul,
                                         model::Op::kMatmulReduceScatter,
                                         model::Op::kPassQDecode,
                                         model::Op::kAllReduce,
                                         model::Op::kAllReduceCoalesced,
                                         model::Op::kAllGather,
                                         model::Op::kReduceScatter,
                                         model::Op::kBroadcast,
                                         model::Op::kReduce,
                                         model::Op::kGather,
                                         model::Op::kScatter,
                                         model::Op::kAllToAll,
                                         model::Op::kAllToAllSingle,
                                         model::Op::kSendRecv,
                                         model::Op::kBarrier};
inline constexpr std::array kBenchBackends = {"shm", "cuda", "nccl", "auto"};

/// `weft bench` checks the values, and its refusal is shown in the dialog.
struct BenchForm {
  std::string op = op_name(kBenchOps[0]);
  std::string backend = kBenchBackends[0];
  std::string ranks = "2";
  std::string shape = "512,512,512";
  std::string min_bytes = "4K";
  std::string max_bytes = "4M";
  std::string link;
  std::string name;

  bool takes_shape() const { return traits(model::op_named(op)).is_fused; }
  bool takes_sizes() const;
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

enum class Dialog : std::uint8_t { kNone, kOpen, kBenchmark, kExport, kRename, kRemove, kHelp };

/// Which dialog is shown, and what each holds.
struct Dialogs {
  Dialog shown = Dialog::kNone;
  std::string error;  ///< Why its last confirmation failed, or empty.
  std::string run;    ///< The one to rename or remove.
  std::string new_name;
  FileBrowser browser;
  BenchForm bench_form;
  ExportForm export_form;
};

/// A served page has only those that touch no file and start no program.
bool offers_dialog(const App& app, Dialog dialog);
/// Dialog::kExport needs an open run.
void show_dialog(App& app, Dialog dialog, const std::string& run = {});
/// Does what the dialog is for, and closes it unless that fails.
void confirm_dialog(App& app);

}  // namespace weft::gui
