"""How often the 95% intervals for the difficulties cover the truth, by estimator and design."""

import pandas as pd

import glmrasch as gr

DESIGNS = {
    "200 × 5": {"sizes": [200], "lengths": [5]},
    "500 × 20": {"sizes": [500], "lengths": [20]},
    "5,000 × 10": {"sizes": [5000], "lengths": [10]},
    "500 × 12, 30% missing": {"sizes": [500], "lengths": [12], "missing": 0.3},
    "900 × 18, 3 booklets": {"sizes": [900], "lengths": [18], "booklets": 3},
}

if __name__ == "__main__":
    studies = {name: gr.bias_study(**d, replications=500, spread=2) for name, d in DESIGNS.items()}
    coverage = {
        name: s.groupby("method", sort=False)["coverage"].mean() for name, s in studies.items()
    }
    print((100 * pd.DataFrame(coverage).T).round(1).to_string())
