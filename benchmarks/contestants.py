"""Time one Python contestant in a process of its own: contestants.py NAME DATA.pickle.

Each takes a DataFrame in memory and returns difficulties or thresholds in the order of the items.
"""

import json
import re
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

METHODS = "jmle", "cmle", "mmle", "pmle"


def ours(method, frame):
    import glmrasch as gr

    result = gr.Rasch(frame).fit(method)
    assert len(result.bse) == frame.shape[1]
    return result.params


def pairwise_without_sandwich(frame):
    """PMLE less the step that raschpy lacks, to show what that step costs."""
    from glmrasch.estimators import pmle

    pmle.clustered = lambda naive, *_: naive
    return ours("pmle", frame)


def ours_ordered(method, frame):
    import glmrasch as gr

    thresholds = gr.Rasch(gr.Responses(frame, categories="scores")).fit(method).threshold_estimates
    assert len(thresholds.bse) > frame.shape[1]
    return thresholds.params


def ours_formula(long):
    import glmrasch as gr

    result = gr.Rasch.from_formula("response ~ 0 + item + (1 | person)", long).fit()
    assert len(result.bse) == long["item"].nunique()
    return result.params


def ours_sparse(method, long):
    import glmrasch as gr

    return gr.Rasch(gr.Responses.from_long(long)).fit(method).items["difficulty"].sort_index()


def ours_league(games):
    import glmrasch as gr

    return gr.PairedComparison(games).fit().to_frame()["estimate"].sort_index()


def ours_reconcile(frame):
    import glmrasch as gr

    rec = gr.reconcile(frame)
    assert rec.ok and all(fit.engine == "statsmodels" for fit in rec.fits.values())
    return rec.fits[1].difficulty


def three_glms(frame):
    import statsmodels.formula.api as smf

    import glmrasch as gr

    for model in (3, 2, 1):
        form = gr.glm_form(frame, model)
        fit = smf.glm(form.formula, form.frame, family=form.family).fit()
    easiness = fit.params.to_numpy()[1 - frame.shape[1] :]
    return np.append(-easiness, easiness.sum())


def girth(name, frame):
    import girth

    return getattr(girth, name)(frame.to_numpy(dtype=int).T)


def girth_marginal(frame):
    fit = girth("onepl_mml", frame)
    return fit["Difficulty"] * fit["Discrimination"]


def raschpy(frame):
    import raschpy

    model = raschpy.SLM(frame)
    model.calibrate(constant=0)  # by default it smooths the counts, which is another estimator
    return model.items


def raschpy_partial_credit(frame):
    import raschpy

    model = raschpy.PCM(frame)
    model.calibrate(constant=0)
    thresholds = model.thresholds_uncentred.to_numpy(dtype=float).ravel()
    return thresholds[~np.isnan(thresholds)]


def theta_irt(frame):
    import theta

    model = theta.fit(frame.to_numpy(dtype=float), "1PL")
    return np.asarray(model.a * model.b, dtype=float)


def pypi_mirt(frame):
    import mirt

    fit = mirt.fit_mirt(frame.fillna(-1).to_numpy(dtype=int), "1PL")
    return fit.model.parameters["difficulty"]


def scikit_learn(long):
    from scipy import sparse
    from sklearn.linear_model import LogisticRegression

    share = long.groupby("person")["response"].transform("mean")
    long = long[(share > 0) & (share < 1)]
    person, item = pd.factorize(long["person"])[0], long["item"].to_numpy()
    columns = np.column_stack([item, person + item.max() + 1]).ravel()
    design = sparse.csr_array(
        (np.tile([-1.0, 1.0], len(long)), columns, np.arange(0, len(columns) + 1, 2))
    )
    model = LogisticRegression(C=np.inf, solver="newton-cg", fit_intercept=False, tol=1e-8)
    return model.fit(design, long["response"]).coef_[0, : item.max() + 1]


def choix(games):
    import choix

    return choix.ilsr_pairwise(games.to_numpy().max() + 1, games.to_numpy().tolist())


CONTESTANTS = {
    **{method: partial(ours, method) for method in METHODS},
    **{f"ordered {method}": partial(ours_ordered, method) for method in METHODS},
    **{f"sparse {method}": partial(ours_sparse, method) for method in METHODS},
    "pmle-without-sandwich": pairwise_without_sandwich,
    "from_formula": ours_formula,
    "paired": ours_league,
    "reconcile": ours_reconcile,
    "three smf.glm": three_glms,
    "girth conditional": lambda frame: girth("rasch_conditional", frame)["Difficulty"],
    "girth marginal": girth_marginal,
    "raschpy": raschpy,
    "raschpy PCM": raschpy_partial_credit,
    "theta-irt": theta_irt,
    "mirt (PyPI)": pypi_mirt,
    "scikit-learn": scikit_learn,
    "choix": choix,
    "numpy.sum": lambda frame: [np.sum(frame.to_numpy())],
}


def median_time(function, *arguments, budget=1.0):
    """The median of the runs that fit the budget after a warm-up, and the last result."""
    times = []
    while len(times) < 2 or (sum(times[1:]) < budget and len(times) < 200):
        start = time.perf_counter()
        result = function(*arguments)
        times.append(time.perf_counter() - start)
        if times[0] > 10:  # too slow to need a warm-up
            return times[0], result
    return float(np.median(times[1:])), result


def peak_megabytes():
    status = Path("/proc/self/status")
    return (
        int(re.search(r"VmHWM:\s*(\d+)", status.read_text())[1]) / 1024 if status.exists() else None
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    try:
        seconds, estimates = median_time(CONTESTANTS[sys.argv[1]], pd.read_pickle(sys.argv[2]))
    except ModuleNotFoundError:
        sys.exit(3)
    print(json.dumps({"seconds": seconds, "peak": peak_megabytes(), "estimates": list(estimates)}))
