"""glmrasch against the fastest peer on each workload, on the same data in the same run."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import workloads

HERE = Path(__file__).parent
SIRT, TAM_JML, TAM_MML = "sirt::rasch.jml", "TAM::tam.jml", "TAM::tam.mml"
PSYCHOTOOLS, GIRTH = "psychotools::raschmodel", "girth conditional"
ABSENT = 3

# workload, ours, peer, the ratio to reach
RACES = [
    *[
        ("class", *race)
        for race in [
            ("jmle", SIRT, 5),
            ("cmle", GIRTH, 5),
            ("mmle", TAM_MML, 3),
            ("pmle", "raschpy", 3),
        ]
    ],
    ("exam", "jmle", TAM_JML, 400),
    ("exam", "cmle", PSYCHOTOOLS, 200),
    ("exam", "mmle", TAM_MML, 300),
    ("exam", "pmle", "raschpy", 4),
    ("exam", "jmle", "numpy.sum", 0.2),
    ("long", "jmle", SIRT, 50),
    ("long", "cmle", GIRTH, 100),
    ("long", "mmle", "girth marginal", 10),
    ("long", "pmle", "raschpy", 4),
    ("booklets", "jmle", TAM_JML, 200),
    ("booklets", "cmle", PSYCHOTOOLS, 25),
    ("booklets", "mmle", TAM_MML, 40),
    ("booklets", "pmle", "raschpy", 4),
    ("missing", "jmle", SIRT, 25),
    ("missing", "cmle", PSYCHOTOOLS, 100),
    ("missing", "mmle", TAM_MML, 2),
    ("missing", "pmle", "raschpy", 4),
    ("sparse", "sparse jmle", "scikit-learn", 3),
    ("league", "paired", "choix", 5),
    ("reconcile", "reconcile", "three smf.glm", 2),
]
# The peers stop at their default tolerances, and the marginal ones use a fixed grid.
AGREEMENT = 0.05


def run(name, data, options):
    """A contestant's time, peak memory and estimates; or why there are none."""
    commands = [[sys.executable, HERE / "contestants.py", name, data.with_suffix(".pickle")]]
    if "::" in name:
        arguments = [HERE / "contestants.R", name, data.with_suffix(".csv")]
        commands = [[rscript, *arguments] for rscript in options.rscript or ["Rscript"]]
    for command in commands:
        try:
            done = subprocess.run(command, capture_output=True, text=True, timeout=options.timeout)
        except subprocess.TimeoutExpired:
            return "timed out"
        except FileNotFoundError:
            continue
        if done.returncode != ABSENT:
            print(done.stderr if done.returncode else "", end="", file=sys.stderr)
            return "failed" if done.returncode else json.loads(done.stdout.splitlines()[-1])
    return "absent"


def timing(result):
    if isinstance(result, str):
        return f"{result} | "
    seconds = result["seconds"]
    shown = f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"
    return f"{shown} | {result['peak'] or float('nan'):.0f}"


def verdict(ours, peer, target, timeout):
    if isinstance(ours, str) or (isinstance(peer, str) and peer != "timed out"):
        return f" | {target:g} | | "
    ratio = (timeout if peer == "timed out" else peer["seconds"]) / ours["seconds"]
    met = "yes" if ratio >= target else "**no**"
    if peer == "timed out":
        return f"over {ratio:.0f} | {target:g} | {met} | "
    agreement = ""
    if len(peer["estimates"]) > 1:
        gaps = np.subtract(ours["estimates"], peer["estimates"])
        gaps = gaps[np.isfinite(gaps)]
        gap = np.abs(gaps - gaps.mean()).max()
        agreement = f"{gap:.0e}" + ("" if gap <= AGREEMENT else " **differs**")
    digits = 0 if ratio >= 20 else 1 if ratio >= 1 else 2
    return f"{ratio:.{digits}f} | {target:g} | {met} | {agreement}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help="by default, all")
    parser.add_argument("--rscript", action="append", help="an Rscript with peers; repeatable")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of persons")
    parser.add_argument("--timeout", type=float, default=90, help="seconds for each contestant")
    options = parser.parse_args()

    print("| workload | fit | time | MB | peer | time | MB | ratio | target | met | largest gap |")
    print("|" + " --- |" * 11)
    with tempfile.TemporaryDirectory() as folder:
        for workload in options.workloads or dict.fromkeys(race[0] for race in RACES):
            frame, data = (
                workloads.make(workload, options.seed, options.scale),
                Path(folder, "data"),
            )
            frame.to_pickle(data.with_suffix(".pickle"))
            if workload in workloads.MATRICES:
                frame.astype("Int8").to_csv(data.with_suffix(".csv"), index=False, na_rep="NA")
            for _, method, peer, target in (race for race in RACES if race[0] == workload):
                ours, theirs = run(method, data, options), run(peer, data, options)
                outcome = verdict(ours, theirs, target, options.timeout)
                cells = workload, method, timing(ours), peer, timing(theirs), outcome
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
