#pragma once

#include "gui/options.h"
#include "gui/state/app.h"

/// From the command line to the first view, for the window, the screenshot and the served page.
namespace weft::gui {

/// Starts to load SOURCE, or the newest stored run if there is none.
void open_first_run(App& app, const Options& options);
/// Follows --window, --compare and their like. It waits for the runs that they need, so that a bad
/// one is refused in the terminal.
void arrange_as_asked(App& app, const Options& options);
/// Both of those. It also throws for a SOURCE that fails at once.
void start_as_asked(App& app, const Options& options);

/// A main(): prints what `run` throws, and returns the exit code.
int run_program(int argc, const char* const* argv, void (*run)(const Options&));

}  // namespace weft::gui
