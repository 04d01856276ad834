"""Time every other feature, through the API and the command line, at three sizes."""

import argparse
import io
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pyreadstat

import glmrasch as gr
from glmrasch import report
from glmrasch.writers import winsteps

SIZES = [(100, 30), (10_000, 60), (100_000, 60)]


def prepare(persons, items, folder):
    rng = np.random.default_rng(persons)
    wide = gr.simulate(persons, items, seed=rng).to_frame().astype("int8")
    of_persons = pd.DataFrame(
        {"sex": rng.choice(["f", "m"], persons), "age": rng.normal(size=persons)}
    )
    of_items = pd.DataFrame({"kind": np.arange(items) * 5 // items}, wide.columns)
    data = gr.Responses(wide, of_persons, of_items)
    table = wide.reset_index()
    table.to_csv(folder / "wide.csv", index=False)
    table.to_parquet(folder / "wide.parquet")
    table.to_excel(folder / "wide.xlsx", index=False)
    table.to_stata(folder / "wide.dta", write_index=False)
    pyreadstat.write_sav(table, folder / "wide.sav")
    gr.to_long(wide)[["person", "item", "response"]].to_csv(folder / "long.csv", index=False)
    strings = winsteps.response_strings(data)
    pd.DataFrame({"responses": strings}).to_csv(folder / "strings.csv", index_label="id")
    (folder / "control.con").write_text(winsteps.winsteps_control(gr.Responses(wide)))
    result = gr.Rasch(data).fit("jmle")
    (-gr.Rasch(data).fit("cmle").params).round(3).to_csv(folder / "other.csv")
    return SimpleNamespace(
        data=data, result=result, folder=folder, rec=gr.reconcile(data), dif=gr.dif(data, "sex")
    )


def draw(plot, subject, case):
    figure = plot(getattr(case, subject)).figure
    figure.savefig(io.BytesIO())
    plt.close(figure)


def fit(method, case, **model):
    return gr.Rasch(case.data, **model).fit(method).items


def fresh(function, case):
    """On a new result, so that nothing is cached."""
    return function(gr.Rasch(case.data).fit("jmle"))


def command(*words):
    def run(case):
        line = [sys.executable, "-m", "glmrasch", *words]
        subprocess.run(line, cwd=case.folder, check=True, capture_output=True)

    return {f"`glmrasch {' '.join(words)}`": run}


FILES = [
    "wide.csv",
    "wide.parquet",
    "wide.xlsx",
    "wide.sav",
    "wide.dta",
    "strings.csv",
    "long.csv",
    "control.con",
]
PLOTS = {
    **dict.fromkeys(["wright_map", "item_curves", "information", "item_fit"], "result"),
    "dif": "dif",
    "estimators": "data",
    "se_quotient": "rec",
    "covariance_blocks": "rec",
}
OF_RESULT = [gr.item_fit, gr.person_fit, gr.residuals, gr.q3, gr.reliability]
API = {
    **{f"`read`, {name}": lambda case, name=name: gr.read(case.folder / name) for name in FILES},
    **{
        f"`{f.__name__}`": lambda case, f=f: f(case.data)
        for f in (gr.to_long, gr.to_grouped, gr.reconcile, gr.compare, gr.andersen_test)
    },
    "LLTM, CMLE": partial(fit, "cmle", difficulty="C(kind)"),
    "item × group, CMLE": partial(fit, "cmle", difficulty="item + item:sex"),
    "continuous latent regression, MMLE": partial(fit, "mmle", ability="sex + age"),
    "`score`, WLE": lambda case: gr.score(case.result, case.data),
    "`score`, EAP": lambda case: gr.score(case.result, case.data, "eap"),
    **{f"`{f.__name__}`": partial(fresh, f) for f in OF_RESULT},
    "`dif`": lambda case: gr.dif(case.data, "sex"),
    "`crosscheck`": lambda case: gr.crosscheck(case.data, case.folder / "other.csv"),
    **{f"`plots.{n}`": partial(draw, getattr(gr.plots, n), of) for n, of in PLOTS.items()},
    "`report.render`": lambda case: report.render(case.data),
}
COMMANDS = {
    **command("--version"),
    **command("fit", "wide.csv"),
    **command("fit", "wide.csv", "--persons", "--format", "csv"),
    **command("compare", "wide.csv"),
    **command("reconcile", "wide.csv"),
    **command("crosscheck", "wide.csv", "other.csv"),
    **command("convert", "wide.csv", "-o", "out.csv"),
    **command("report", "wide.csv", "-o", "out.html"),
}


def milliseconds(task, case):
    times = []
    while len(times) < 3 and sum(times) < 4:
        start = time.perf_counter()
        task(case)
        times.append(time.perf_counter() - start)
    return f"{1000 * min(times):,.0f}"


def allocated_megabytes(task, case):
    tracemalloc.start()
    task(case)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{peak / 2**20:,.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the features whose name has one of these")
    words = parser.parse_args().words or [""]
    plt.switch_backend("agg")
    sizes = [f"{persons:,} × {items}" for persons, items in SIZES]
    print(f"| feature | {', ms | '.join(sizes)}, ms | {', MB | '.join(sizes[1:])}, MB |")
    print("| --- |" + " ---: |" * 5)
    with tempfile.TemporaryDirectory() as folder:
        cases = [prepare(*size, Path(tempfile.mkdtemp(dir=folder))) for size in SIZES]
        for name, task in {**API, **COMMANDS}.items():
            if any(word in name for word in words):
                cells = [milliseconds(task, case) for case in cases]
                cells += [allocated_megabytes(task, c) if name in API else "" for c in cases[1:]]
                print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
