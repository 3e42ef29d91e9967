"""Whole jobs, as users start them."""

import json
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest
import weft

HERE = Path(__file__).parent
WEFT = Path(weft.__file__).parent / "bin/weft"


@pytest.mark.parametrize("torch_python", [None, "2.7"], ids=["usual", "oldest"], indirect=True)
def test_four_ranks_pass_the_tests_in_ranks(torchrun, environment, request):
    if "WEFT_TEST_RESULTS" in environment:
        environment["WEFT_TEST_RESULTS"] += f"_ranks_{request.node.callspec.id}"
    # A rank stops at its first failure, since the others could not stay in step with it.
    torchrun("-m", "pytest", "-q", "-x", "-p", "no:cacheprovider", HERE / "ranks", ranks=4)


def test_the_example_gives_one_loss_and_matched_calls_in_both_forms(
    torchrun, environment, tmp_path
):
    def weft_json(*words):
        return json.loads(subprocess.check_output([WEFT, *words, "--json"], env=environment))

    def calls_in(source):
        calls = weft_json("report", source, "--collectives")["collectives"]
        return Counter((call["op"], call["bytes"], len(call["per_rank"])) for call in calls)

    example = [HERE.parents[2] / "examples/tensor_parallel_transformer.py", "--steps=2"]
    plain = torchrun(*example, "plain")
    fused = torchrun(*example, "fused", "--fused", under=[WEFT, "record", "--name=recorded", "--"])
    losses = [float(re.search(r"Last loss: (\S+)", output)[1]) for output in (plain, fused)]
    assert losses[1] == pytest.approx(losses[0], abs=1e-4)

    # A step has two of each in each of two layers, forward and backward, on 64 x 32 x 256 floats.
    def expected(steps, *ops):
        return {(op, 64 * 32 * 256 * 4, 2): 8 * steps for op in ops}

    assert calls_in(tmp_path / "plain") == expected(2, "all_gather", "reduce_scatter")
    assert calls_in(tmp_path / "fused") == expected(2, "all_gather_matmul", "matmul_reduce_scatter")
    assert calls_in("recorded") == expected(4, "all_gather_matmul", "matmul_reduce_scatter")
    assert weft.hang("recorded", db=environment["WEFT_DB"]) == weft_json("hang", "recorded")
    compared = weft_json("diff", tmp_path / "plain", tmp_path / "fused")
    assert compared["before"]["paced_link"] == compared["after"]["paced_link"] == "250 MB/s"


def test_a_job_starts_twice_names_a_dead_rank_and_exits_with_a_call_unfinished(
    torch_python, environment, tmp_path
):
    command = [torch_python, HERE / "ending_rank.py", tmp_path / "store"]
    ranks = [
        subprocess.Popen([*command, str(rank)], env=environment, stderr=subprocess.PIPE, text=True)
        for rank in range(2)
    ]
    errors = [rank.communicate()[1] for rank in ranks]
    assert [rank.returncode for rank in ranks] == [1, -9], errors
    assert re.search(r"DistBackendError: .*rank 1 has died.*\n$", errors[0])
