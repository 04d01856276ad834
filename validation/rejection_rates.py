"""How often the tests reject at the 5% level: on data that fit, and with planted faults.

    python validation/rejection_rates.py [--samples 1000]

Exits with 1 if a rate on data that fit lies outside 3% to 7%, or a planted fault is mostly missed.
"""

import argparse
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit
from tqdm import trange

import glmrasch as gr

LEVEL, BAND = 0.05, (0.03, 0.07)


@dataclass(frozen=True)
class Design:
    persons: int
    items: int
    gap: float = 0.0  # between the two groups' mean abilities
    missing: float = 0.0

    def __str__(self):
        missing = f", {self.missing:.0%} missing" if self.missing else ""
        return f"{self.persons:,} × {self.items}, gap {self.gap:g}{missing}"

    def draw(self, rng, slope=1.0, shift=0.0):
        """Responses and groups. The middle item has this slope, and this DIF."""
        group = np.arange(self.persons) % 2
        ability = rng.normal(self.gap * (0.5 - group))
        logit = ability[:, None] - np.linspace(-2, 2, self.items)
        logit[:, self.items // 2] = slope * logit[:, self.items // 2] - shift * group
        answers = (rng.random(logit.shape) < expit(logit)).astype(float)
        answers[rng.random(logit.shape) < self.missing] = np.nan
        return gr.Responses(answers), group


SOUND = [
    Design(200, 10),
    Design(200, 10, gap=1),
    Design(200, 30, gap=1),
    Design(200, 20, gap=1, missing=0.2),
    Design(20_000, 10),
    Design(20_000, 10, gap=1),
    Design(20_000, 30, gap=1),
]
# The design, the slope of a misfitting item, and the size of DIF in logits.
FAULTY = [(Design(200, 10, gap=1), 0.2, 1.5), (Design(20_000, 10, gap=1), 0.85, 0.2)]


def sizes(design, rng, samples):
    rows = []
    for _ in trange(samples, desc=str(design), leave=False, disable=None):
        data, group = design.draw(rng)
        fit, dif = gr.item_fit(gr.Rasch(data).fit("jmle")), gr.dif(data, group)
        rows.append(
            {
                "infit": rejected(fit["infit_p"]),
                "outfit": rejected(fit["outfit_p"]),
                "Wald": rejected(dif["wald_p"]),
                "MH": rejected(dif["mh_p"]),
                "Andersen, groups": gr.andersen_test(data, group).pvalue < LEVEL,
                "Andersen, median": gr.andersen_test(data).pvalue < LEVEL,
                "any misfit flag": fit["flagged"].any(),
                "any DIF flag": dif["flagged"].any(),
                "infit ZSTD": (fit["infit_zstd"].abs() > 1.96).mean(),
            }
        )
    return pd.DataFrame(rows).mean()


def power(design, slope, shift, rng, samples):
    rows, item = [], design.items // 2
    for _ in trange(samples, desc=str(design), leave=False, disable=None):
        flat, (biased, group) = design.draw(rng, slope=slope)[0], design.draw(rng, shift=shift)
        fit, dif = (
            gr.item_fit(gr.Rasch(flat).fit("jmle")).loc[item],
            gr.dif(biased, group).loc[item],
        )
        rows.append(
            {
                "infit": fit["infit_p"] < LEVEL,
                "outfit": fit["outfit_p"] < LEVEL,
                "misfit flag": fit["flagged"],
                "Andersen, median": gr.andersen_test(flat).pvalue < LEVEL,
                "Wald": dif["wald_p"] < LEVEL,
                "MH": dif["mh_p"] < LEVEL,
                "DIF flag": dif["flagged"],
                "Andersen, groups": gr.andersen_test(biased, group).pvalue < LEVEL,
            }
        )
    return pd.DataFrame(rows).mean()


def rejected(p):
    return (p.dropna() < LEVEL).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--samples", type=int, default=1000, help="data sets for each design")
    samples, rng = parser.parse_args().samples, np.random.default_rng(1)
    # Andersen's test gives only one p-value a data set, and small ones are cheap to draw.
    counts = {design: samples * (4 if design.persons <= 200 else 1) for design in SOUND}
    sound = pd.DataFrame({str(design): sizes(design, rng, n) for design, n in counts.items()}).T
    faulty = pd.DataFrame(
        {
            f"{design}, slope {slope}, DIF {shift}": power(design, slope, shift, rng, samples // 5)
            for design, slope, shift in FAULTY
        }
    ).T
    for title, table in (("Data that fit", sound), ("One faulty item", faulty)):
        print(f"{title}\n{table.to_string(float_format='{:.1%}'.format)}\n")
    tests = sound.loc[:, :"Andersen, median"].stack()
    return int(not tests.between(*BAND).all() or (faulty < 0.5).any(axis=None))


if __name__ == "__main__":
    sys.exit(main())
