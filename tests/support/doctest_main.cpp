// The main() of every test program. doctest cannot skip a case once it runs, and would count one
// that found nothing to test as passed. This keeps a count of its own.

#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>
#include <sys/mman.h>

#include <array>
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "tests/support/files.h"

namespace weft::test {
namespace {

/// Names the file that gets a line for each case, for count_cases.sh. tests/CMakeLists.txt sets it.
constexpr const char* kResultsVariable = "WEFT_TEST_RESULTS";
/// What ctest is told to show as skipped.
constexpr int kSkippedExitCode = 77;

using SkipReason = std::array<char, 200>;

/// Empty unless the current case has skipped. It is shared with the processes that a case forks.
SkipReason& skip_reason() {
  static void* const memory =
      mmap(nullptr, sizeof(SkipReason), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  return *static_cast<SkipReason*>(memory);
}

struct CaseCounts {
  int passed = 0;
  int skipped = 0;
  std::string lines;
} case_counts;

/// A case that skipped any part of itself counts as skipped, unless it failed.
class CaseCounter : public doctest::IReporter {
 public:
  explicit CaseCounter(const doctest::ContextOptions& /*options*/) {}

  void test_case_start(const doctest::TestCaseData& test) override {
    name_ = test.m_name;
    skip_reason() = {};
  }

  void test_case_end(const doctest::CurrentTestCaseStats& stats) override {
    const std::string reason = skip_reason().data();
    std::string outcome = "failed";
    if (stats.testCaseSuccess) {
      outcome = reason.empty() ? "passed" : "skipped";
      ++(reason.empty() ? case_counts.passed : case_counts.skipped);
    }
    case_counts.lines += outcome + '\t' + name_ + '\t' + reason + '\n';
  }

  void report_query(const doctest::QueryData& /*query*/) override {}
  void test_run_start() override {}
  void test_run_end(const doctest::TestRunStats& /*stats*/) override {}
  void test_case_reenter(const doctest::TestCaseData& /*test*/) override {}
  void test_case_exception(const doctest::TestCaseException& /*error*/) override {}
  void test_case_skipped(const doctest::TestCaseData& /*test*/) override {}
  void subcase_start(const doctest::SubcaseSignature& /*subcase*/) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData& /*assertion*/) override {}
  void log_message(const doctest::MessageData& /*message*/) override {}

 private:
  std::string name_;
};

REGISTER_LISTENER("cases", 1, CaseCounter);

}  // namespace

void report_skip(std::string_view reason) {
  std::cout << "SKIPPED: " << reason << std::endl;
  SkipReason& kept = skip_reason() = {};
  reason.substr(0, reason.find('\n')).copy(kept.data(), kept.size() - 1);
}

}  // namespace weft::test

int main(int argc, char** argv) {
  using namespace weft::test;
  const char* variable = std::getenv(kResultsVariable);
  const std::string results = variable != nullptr ? variable : "";
  unsetenv(kResultsVariable);  // Some cases run their own program again.

  // Ranks that fail on purpose must leave nothing in the home folder.
  setenv("WEFT_HANG_DIR", "off", 0);

  const int status = doctest::Context(argc, argv).run();
  if (case_counts.skipped > 0) {
    std::cout << "Of the cases that doctest calls passed, " << case_counts.skipped
              << " were skipped.\n";
  }
  if (results.empty()) return status;
  std::ofstream(results) << case_counts.lines;
  const bool ran_nothing = status == 0 && case_counts.passed == 0 && case_counts.skipped > 0;
  return ran_nothing ? kSkippedExitCode : status;
}
