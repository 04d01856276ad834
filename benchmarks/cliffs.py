"""Models and commands that are easily made slow, each against a limit on time and memory.

Each runs in a process of its own, and the time is processor time, so threads do not help.
Some limits are a multiple of a plainer job. The others are a fraction of what release 0.1.0 took:
as recorded on two cores or, with --release, as measured in the same run.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import workloads
from contestants import peak_megabytes

import glmrasch as gr


def log(rng, persons, items):
    long = workloads.sparse_log(rng, persons, items)
    return long.assign(position=rng.permuted(np.tile(range(25), (persons, 1)), axis=1).ravel())


def timed_answers(rng):
    long = gr.to_long(gr.simulate(20_000, 30, seed=rng))[["person", "item", "response"]]
    return long.assign(t=rng.normal(size=len(long)))


def rated_essays(rng, persons=6_000, raters=1_000):
    """Two raters mark each person's five items."""
    marks = workloads.sparse_log(rng, persons, raters, 2).rename(columns={"item": "rater"})
    long = marks[["person", "rater"]].merge(pd.DataFrame({"item": list("ABCDE")}), "cross")
    logit = rng.normal(size=persons)[long["person"]] - rng.normal(0, 0.5, raters)[long["rater"]]
    long["response"] = rng.binomial(3, 1 / (1 + np.exp(-logit)))
    return gr.Responses.from_long(long, categories=range(4), facets=["rater"])


def ordered_log(rng):
    long = workloads.sparse_log(rng, 4_000, 300, steps=(-1, 0, 1))
    long["position"] = rng.integers(25, size=len(long))
    return gr.Responses.from_long(long, categories=range(4))


def long_questionnaire(rng):
    return gr.simulate(3_000, 300, categories=5, spread=1, seed=rng)


def described(rng, persons, items):
    levels = {"school": 2_000, "g": 50}
    covariates = {name: pd.Categorical(rng.integers(n, size=persons)) for name, n in levels.items()}
    wide = gr.simulate(persons, items, seed=rng).to_frame()
    return gr.Responses(wide, pd.DataFrame(covariates).assign(x=rng.normal(size=persons)))


def responses(data, model=None):
    if not isinstance(data, pd.DataFrame):
        return data
    return gr.Responses.from_long(data if model else data[["person", "item", "response"]])


def fit(make, method, **model):
    def prepare(rng):
        data = make(rng)
        return lambda: gr.Rasch(responses(data, model), **model).fit(method).bse

    return prepare


def dif(rng):
    return partial(gr.dif, described(rng, 2_000, 60), "g")


def disagreeing_crosscheck(rng):
    data = responses(log(rng, 20_000, 2_000))
    other = gr.Rasch(data).fit("jmle").params
    return partial(gr.crosscheck, data, other + rng.normal(0, 0.3, len(other)))


def report(rng):
    from glmrasch.report import render

    return partial(render, responses(log(rng, 20_000, 2_000)))


def command(*words):
    def prepare(rng):
        if "wide.csv" in words:
            gr.simulate(100_000, 60, seed=rng).to_frame().astype("int8").to_csv("wide.csv")
        line = [sys.executable, "-m", "glmrasch", *words]
        return partial(subprocess.run, line, check=True, capture_output=True)

    return prepare


@dataclass
class Cliff:
    job: object
    times: float  # the limit, as a multiple of the yardstick
    yardstick: object  # a plainer job, or the seconds that the release took
    megabytes: float = np.inf


small_log, large_log = (
    partial(log, persons=5_000, items=500),
    partial(log, persons=20_000, items=2_000),
)
huge_log, schools = workloads.sparse_log, partial(described, persons=50_000, items=30)
position, t = {"difficulty": "item + position"}, {"difficulty": "item + t"}
facets = {"difficulty": "item + C(rater)", "steps": "common"}
CLIFFS = {
    "item + position, 5,000 × 500": Cliff(
        fit(small_log, "cmle", **position), 10, fit(small_log, "cmle")
    ),
    "item + position, 20,000 × 2,000": Cliff(
        fit(large_log, "cmle", **position), 10, fit(large_log, "cmle"), 1500
    ),
    "item + position, 20,000 × 2,000, JMLE": Cliff(
        fit(large_log, "jmle", **position), 10, fit(large_log, "jmle"), 1500
    ),
    "2,000 schools": Cliff(
        fit(schools, "mmle", ability="school"), 3, fit(schools, "mmle", ability="x"), 1000
    ),
    "item + t, MMLE": Cliff(fit(timed_answers, "mmle", **t), 1 / 6, 18, 1000),
    "item + t, CMLE": Cliff(fit(timed_answers, "cmle", **t), 1 / 6, 9.6, 1000),
    "item + item:x": Cliff(
        fit(partial(described, persons=10_000, items=60), "cmle", difficulty="item + item:x"),
        1 / 4,
        11,
        1000,
    ),
    "item + item:g": Cliff(
        fit(partial(described, persons=2_000, items=60), "cmle", difficulty="item + item:g"),
        10,
        dif,
    ),
    "item + position, ordered": Cliff(
        fit(ordered_log, "cmle", **position), 10, fit(ordered_log, "cmle")
    ),
    "1,000 raters": Cliff(
        fit(rated_essays, "cmle", **facets),
        10,
        fit(partial(rated_essays, raters=50), "cmle", **facets),
    ),
    "300 ordered items, PMLE": Cliff(
        fit(long_questionnaire, "pmle"), 10, fit(long_questionnaire, "cmle")
    ),
    "crosscheck that disagrees": Cliff(disagreeing_crosscheck, 1 / 5, 32),
    "report on a log": Cliff(report, 1 / 5, 20),
    "5 million answers, CMLE": Cliff(fit(huge_log, "cmle"), 2, fit(huge_log, "jmle")),
    "5 million answers, MMLE": Cliff(fit(huge_log, "mmle"), 2, fit(huge_log, "jmle")),
    "glmrasch --help": Cliff(command("--help"), 1 / 5, 0.85),
    "glmrasch convert": Cliff(command("convert", "wide.csv", "-o", "long.csv"), 1 / 3, 9.4),
}


def processor_time():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def measure(prepare, seed):
    """The best of the runs that start within two seconds. The first pays for late imports."""
    warnings.simplefilter("ignore")
    job, times = prepare(np.random.default_rng(seed)), []
    while sum(times) < 2:
        start = processor_time()
        job()
        times.append(processor_time() - start)
    return min(times), peak_megabytes()


def in_new_process(name, part, seed, release=None):
    line = [sys.executable, Path(__file__).resolve(), "--measure", name, part, "--seed", str(seed)]
    environment = os.environ | ({"PYTHONPATH": str(release.resolve())} if release else {})
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(line, stdout=subprocess.PIPE, check=True, cwd=folder, env=environment)
    return json.loads(done.stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("words", nargs="*", help="only the cases whose name has one of these")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--release", type=Path, help="a checkout of release 0.1.0")
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options, missed = parser.parse_args(), 0
    if options.measure:
        name, part = options.measure
        print(json.dumps(measure(getattr(CLIFFS[name], part), options.seed)))
        return
    print("| case | s | MB | yardstick, s | limit, s | met |\n|" + " --- |" * 6)
    for name, cliff in CLIFFS.items():
        if not any(word in name for word in options.words or [""]):
            continue
        (seconds, peak), yardstick = in_new_process(name, "job", options.seed), cliff.yardstick
        if callable(yardstick):
            yardstick = in_new_process(name, "yardstick", options.seed)[0]
        elif options.release:
            yardstick = in_new_process(name, "job", options.seed, options.release)[0]
        met = seconds <= cliff.times * yardstick and (peak or 0) < cliff.megabytes
        missed += not met
        memory = "" if name.startswith("glmrasch") else f"{peak or np.nan:.0f}"
        figures = f"{seconds:.2f} | {memory} | {yardstick:.2f} | {cliff.times * yardstick:.2f}"
        print(f"| {name} | {figures} | {'yes' if met else '**no**'} |", flush=True)
    sys.exit(f"Limits passed: {missed}" if missed else 0)


if __name__ == "__main__":
    main()
