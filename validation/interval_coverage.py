"""How often the 95% intervals cover the truth, by estimator and design."""

import pandas as pd

import glmrasch as gr

DESIGNS = {
    "200 × 5": {"sizes": [200], "lengths": [5]},
    "500 × 20": {"sizes": [500], "lengths": [20]},
    "5,000 × 10": {"sizes": [5000], "lengths": [10]},
    "500 × 12, 30% missing": {"sizes": [500], "lengths": [12], "missing": 0.3},
    "900 × 18, 3 booklets": {"sizes": [900], "lengths": [18], "booklets": 3},
    "300 × 12, 5 categories": {"sizes": [300], "lengths": [12], "categories": 5},
    "300 × 12, rating scale, 20% missing": {
        "sizes": [300],
        "lengths": [12],
        "categories": 5,
        "shared": "common",
        "missing": 0.2,
    },
    "1,000 × 6, of 2 to 4 categories": {
        "sizes": [1000],
        "lengths": [6],
        "steps": {"I2": [0.5, -0.5], "I4": [-1, 0, 1]},
    },
}

if __name__ == "__main__":
    studies = {name: gr.bias_study(**d, replications=500, spread=2) for name, d in DESIGNS.items()}
    coverage = {
        name: s.groupby("method", sort=False)["coverage"].mean() for name, s in studies.items()
    }
    print((100 * pd.DataFrame(coverage).T).round(1).to_string())
