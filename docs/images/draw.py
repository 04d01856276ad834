"""Draw the pictures of the README and of docs/plots.md: python docs/images/draw.py"""

from pathlib import Path

from matplotlib.figure import Figure

import glmrasch as gr

raschdat1, verbal = gr.datasets.load("raschdat1"), gr.datasets.load("verbal_aggression")
SOURCES = {
    "wright_map": gr.Rasch(raschdat1).fit("jmle"),
    "item_curves": gr.Rasch(gr.datasets.load("lsat6")).fit("jmle"),
    "dif": gr.dif(verbal, by="gender"),
    "covariance_blocks": gr.datasets.load("del_pino_10x5"),
}

for name, source in SOURCES.items():
    figure = Figure((6.4, 4), layout="constrained")
    getattr(gr.plots, name)(source, ax=figure.subplots())
    figure.savefig(Path(__file__).with_name(f"{name}.png"), dpi=100, bbox_inches="tight")
