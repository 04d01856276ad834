"""glmrasch against the fastest peer on each workload, on the same data in the same run."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from operator import itemgetter
from pathlib import Path

import numpy as np
import workloads

HERE = Path(__file__).parent
SIRT, TAM_JML, TAM_MML = "sirt::rasch.jml", "TAM::tam.jml", "TAM::tam.mml"
RASCHMODEL, PCMODEL = "psychotools::raschmodel", "psychotools::pcmodel"
GIRTH, MARGINAL = "girth conditional", ["theta-irt", "mirt (PyPI)"]
WITHOUT_SANDWICH = "pmle-without-sandwich", 1, "raschpy"
RELEASE, MOST_LOST = "release 0.1.0", 1.15
IN_RELEASE = "jmle", "cmle", "mmle", "pmle", "sparse jmle", "paired", "reconcile"
ABSENT = 3

# By workload: our fit, the ratio to reach, the peer that the ratio was set against, and others.
RACES = {
    "class": [
        ("jmle", 5, SIRT),
        ("cmle", 5, GIRTH, RASCHMODEL),
        ("mmle", 3, TAM_MML, *MARGINAL),
        ("pmle", 3, "raschpy"),
        WITHOUT_SANDWICH,
    ],
    "exam": [
        ("jmle", 400, TAM_JML),
        ("cmle", 200, RASCHMODEL),
        ("mmle", 300, TAM_MML, *MARGINAL),
        ("pmle", 4, "raschpy"),
        WITHOUT_SANDWICH,
        ("jmle", 0.2, "numpy.sum"),
    ],
    "long": [
        ("jmle", 50, SIRT),
        ("cmle", 100, GIRTH),
        ("mmle", 10, "girth marginal", *MARGINAL),
        ("pmle", 4, "raschpy"),
        WITHOUT_SANDWICH,
    ],
    "booklets": [
        ("jmle", 200, TAM_JML),
        ("cmle", 150, RASCHMODEL),
        ("mmle", 40, TAM_MML, *MARGINAL),
        ("pmle", 4, "raschpy"),
    ],
    "missing": [
        ("jmle", 25, SIRT),
        ("cmle", 1000, RASCHMODEL),
        ("mmle", 6, TAM_MML, *MARGINAL),
        ("pmle", 4, "raschpy"),
        WITHOUT_SANDWICH,
    ],
    **{
        workload: [
            ("ordered jmle", joint, TAM_JML),
            ("ordered cmle", conditional, PCMODEL),
            ("ordered mmle", marginal, TAM_MML),
            ("ordered pmle", 1, "raschpy PCM"),
        ]
        for workload, (joint, conditional, marginal) in {
            "clinic": (30, 10, 3),
            "survey": (300, 1000, 60),
            "skipped": (40, 100, 3),
            "mixed": (200, 500, 50),
        }.items()
    },
    "sparse": [("sparse jmle", 3, "scikit-learn")],
    "league": [("paired", 5, "choix")],
    "reconcile": [("reconcile", 2, "three smf.glm")],
    "formula": [("from_formula", 100, "lme4::glmer")],
}
# The peers stop at their default tolerances, and the marginal ones use a fixed grid.
AGREEMENT = 0.05


def run(name, data, options, release=None):
    """A contestant's time, peak memory and estimates; or why there are none."""
    commands = [[sys.executable, HERE / "contestants.py", name, data.with_suffix(".pickle")]]
    if "::" in name:
        arguments = [HERE / "contestants.R", name, data.with_suffix(".csv")]
        commands = [[rscript, *arguments] for rscript in options.rscript or ["Rscript"]]
    environment = os.environ | ({"PYTHONPATH": str(release.resolve())} if release else {})
    for command in commands:
        try:
            done = subprocess.run(
                command, capture_output=True, text=True, timeout=options.timeout, env=environment
            )
        except subprocess.TimeoutExpired:
            return "timed out"
        except FileNotFoundError:
            continue
        if done.returncode != ABSENT:
            print(done.stderr if done.returncode else "", end="", file=sys.stderr)
            return "failed" if done.returncode else json.loads(done.stdout.splitlines()[-1])
    return "absent"


def in_turns(runs, rounds):
    """The best of each. A busy spell of the machine can outlast a quick contestant's process."""
    best = {name: each() for name, each in runs.items()}
    quick = [name for name in runs if not isinstance(best[name], str) and best[name]["seconds"] < 1]
    for name in quick * (rounds - 1):
        best[name] = min(best[name], runs[name](), key=itemgetter("seconds"))
    return best


def duration(result):
    if isinstance(result, str):
        return result
    seconds = result["seconds"]
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def megabytes(result):
    return "" if isinstance(result, str) else f"{result['peak'] or float('nan'):.0f}"


def ratio(ours, peer, timeout):
    """How many times as fast we are, and that as text; NaN if either did not run."""
    if isinstance(ours, str) or peer in ("absent", "failed"):
        return np.nan, ""
    value = (timeout if peer == "timed out" else peer["seconds"]) / ours["seconds"]
    digits = 0 if value >= 20 else 1 if value >= 1 else 2
    return value, f"{'over ' * (peer == 'timed out')}{value:.{digits}f}"


def largest_gap(ours, peer):
    if isinstance(ours, str) or isinstance(peer, str) or len(peer["estimates"]) < 2:
        return ""
    if len(ours["estimates"]) != len(peer["estimates"]):
        return "**differs**"
    gaps = np.subtract(ours["estimates"], np.array(peer["estimates"], dtype=float))
    gaps = gaps[np.isfinite(gaps)]
    gap = np.abs(gaps - gaps.mean()).max()
    return f"{gap:.0e}" + ("" if gap <= AGREEMENT else " **differs**")


def race(workload, data, options):
    """Print a row for each peer, and count the targets that are missed."""
    missed = 0
    for method, target, *peers in RACES[workload]:
        goals = dict.fromkeys(peers, 1) | {peers[0]: target}
        if options.release and method in IN_RELEASE and peers != ["numpy.sum"]:
            goals[RELEASE] = 1 / MOST_LOST
        runs = {name: partial(run, name, data, options) for name in (method, *goals)}
        if RELEASE in goals:
            runs[RELEASE] = partial(run, method, data, options, options.release)
        results = in_turns(runs, options.rounds)
        for peer, goal in goals.items():
            ours, theirs = results[method], results[peer]
            value, shown = ratio(ours, theirs, options.timeout)
            missed += value < goal
            cells = [workload, method.split()[-1], duration(ours), megabytes(ours), peer]
            cells += [duration(theirs), megabytes(theirs), shown, largest_gap(ours, theirs)]
            cells += [f"{round(goal, 2):g}", "**no**" if value < goal else "yes" * bool(shown)]
            print(f"| {' | '.join(cells)} |", flush=True)
    return missed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"by default, all: {', '.join(RACES)}")
    parser.add_argument("--rscript", action="append", help="an Rscript with peers; repeatable")
    parser.add_argument("--release", type=Path, help="a checkout of release 0.1.0, to time too")
    parser.add_argument("--rounds", type=int, default=3, help="for what takes under a second")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of persons")
    parser.add_argument("--timeout", type=float, default=90, help="seconds for each contestant")
    options, missed = parser.parse_args(), 0

    print("| workload | fit | time | MB | peer | time | MB | ratio | largest gap | target | met |")
    print("|" + " --- |" * 11)
    with tempfile.TemporaryDirectory() as folder:
        for workload in options.workloads or RACES:
            frame, data = workloads.make(workload, options.seed, options.scale), Path(folder, "x")
            frame.to_pickle(data.with_suffix(".pickle"))
            if any("::" in str(name) for each in RACES[workload] for name in each):
                for_r = frame.astype("Int8") if workload in workloads.MATRICES else frame
                for_r.to_csv(data.with_suffix(".csv"), index=False, na_rep="NA")
            missed += race(workload, data, options)
    sys.exit(f"Targets missed: {missed}" if missed else 0)


if __name__ == "__main__":
    main()
