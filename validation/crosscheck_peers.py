"""Run other programs at their defaults on fresh data, and count what crosscheck makes of them.

    python validation/crosscheck_peers.py [--rscript PROGRAM]... [--seed N] [--folder CACHE]

R needs eRm, psychotools, lme4, TAM, sirt and mirt, which may be spread over several Rscript
programs. Python needs girth, raschpy and choix. A cache folder spares the peers a second run.
"""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from crosscheck_samples import run_python_peers, simulate

import glmrasch as gr
from glmrasch.readers.programs.reading import read_output
from glmrasch.writers.rscript import FITS, r_script

# The estimator's family and the sign, as each program documents them.
ITEMS = {
    "erm_coef": ("cmle", -1),
    "erm_eta": ("cmle", 1),
    "psychotools_coef": ("cmle", 1),
    "psychotools_itempar": ("cmle", 1),
    "girth_cml": ("cmle", 1),
    "sirt_jml": ("jmle", 1),
    "tam_jml": ("jmle", 1),
    "girth_jml": ("jmle", 1),
    "tam_mml": ("mmle", 1),
    "mirt": ("mmle", -1),
    "lme4": ("mmle", -1),
    "girth_mml": ("mmle", 1),
    "girth_1pl": ("mmle", 1),
    "choix": ("pmle", -1),
    "raschpy": ("pmle", 1),
    "sirt_pairwise": ("pmle", 1),
}
# The item output of the same fit, and the measure that the explanation must name.
PERSONS = {
    "erm_persons": ("erm_coef", "maximum likelihood estimates"),
    "sirt_persons": ("sirt_jml", "maximum likelihood estimates"),
    "tam_wle": ("tam_mml", "WLE"),
    "tam_eap": ("tam_mml", "EAP"),
    "mirt_persons": ("mirt", "EAP"),
}
OUTCOMES = ["right", "both named", "not explained", "wrong"]
MISKEYED = "Q02"
ROUNDED = "item outputs that agreed"


def run_peers(root: Path, seed: int, rscripts: list[str]) -> list[Path]:
    """A folder for each sample; one of each design also has a rerun with an item reversed."""
    samples = dict(simulate(seed))
    reruns = {
        f"{name}/miskeyed": frame.assign(**{MISKEYED: 1 - frame[MISKEYED]})
        for name, frame in samples.items()
        if name.endswith("_0")
    }
    for name, frame in (samples | reruns).items():
        (root / name).mkdir(parents=True, exist_ok=True)
        frame.to_csv(root / name / "responses.csv", index=False)
    folders = [root / name for name in samples | reruns]
    for rscript in rscripts:
        command = [rscript, Path(__file__).with_suffix(".R"), *folders]
        subprocess.run(command, check=True, capture_output=True)
    for folder in folders:
        run_python_peers(folder)
    return folders[: len(samples)]


def outcome(check, program: str, n_items: int) -> str:
    family, slope = ITEMS[program]
    if not check.agrees:
        return "not explained"
    if check.method != family:
        named = any(rival.lower().startswith(family) for rival in check.rivals)
        return "both named" if named else "wrong"
    if program == "girth_1pl":  # in units of its own estimate of the ability SD
        named = "right" if check.slope != 1 else "both named"
        return named if "units of the ability SD" in check.explanation else "wrong"
    slope *= 1 - 1 / n_items if program == "tam_jml" else 1
    return "right" if np.isclose(check.slope, slope) else "wrong"


def estimates(path: Path) -> pd.Series:
    output = read_output(path)
    return pd.Series(output.estimates.values, output.labels)


def planted(folder: Path, program: str, check, rng) -> Iterator[tuple[str, object, set]]:
    """Each fault's name, the faulty output, and the items that must be named."""
    clean = estimates(folder / f"{program}.csv")
    items = check.items.dropna(subset=["label", "gap"])
    # A sign reversed at 0, or a swap of equals, changes nothing.
    one = rng.choice(items.index[items["theirs"].abs() > 0.075])
    other = rng.choice(items.index[(items["theirs"] - items["theirs"][one]).abs() > 0.15])
    first, second = items["label"][[one, other]]
    at_first = clean.index == first
    yield "one item moved by 0.15", clean + 0.15 * at_first, {one}
    swapped = clean.copy()
    swapped[[first, second]] = clean[[second, first]].to_numpy()
    yield "two items swapped", swapped, {one, other}
    yield "one sign reversed", clean.mask(at_first, -clean), {one}
    design, sample = folder.name.split("_")
    yield (
        "another sample",
        folder.with_name(f"{design}_{int(sample) ^ 1}") / f"{program}.csv",
        set(),
    )
    yield "one item miskeyed, and refitted", folder / "miskeyed" / f"{program}.csv", {MISKEYED}


def check_folder(folder: Path, rng, explained: dict, caught: dict) -> None:
    data = gr.Responses(pd.read_csv(folder / "responses.csv"))

    def count_fault(fault: str, program: str, output, culprits: set) -> None:
        if isinstance(output, Path) and not output.exists():
            return
        check = gr.crosscheck(data, output)
        named = set(check.faults) == culprits if culprits else bool(check.faults)
        caught[fault].update({"outputs": 1, "caught": int(not check), "named": int(named)})
        if check or not named:
            print(f"{folder.name}, {program}, {fault}: {check.explanation}", file=sys.stderr)

    for program in (*ITEMS, *PERSONS):
        if not (path := folder / f"{program}.csv").exists():
            continue
        if program in PERSONS:
            items, measure = PERSONS[program]
            check = gr.crosscheck(data, folder / f"{items}.csv", persons=path)
            named = "right" if measure in check.explanation.split("\n")[1] else "wrong"
            found = named if check else "not explained"
        else:
            check = gr.crosscheck(data, path)
            found = outcome(check, program, len(data.items))
            if check:
                rounded = gr.crosscheck(data, estimates(path).round(2))
                explained[ROUNDED][short := outcome(rounded, program, len(data.items))] += 1
                if short not in OUTCOMES[:2]:
                    print(
                        f"{folder.name}, {program}, rounded: {rounded.explanation}", file=sys.stderr
                    )
            for fault, output, culprits in planted(folder, program, check, rng) if check else ():
                count_fault(fault, program, output, culprits)
        explained[program][found] += 1
        if found != "right":
            print(f"{folder.name}, {program}, {found}: {check.explanation}", file=sys.stderr)
    count_fault("a 2PL", "tam_2pl", folder / "tam_2pl.csv", set())


def check_scripts(folders: list[Path], rscripts: list[str]) -> dict[str, Counter]:
    """Run each exported script on the last sample of each design."""
    counts: dict[str, Counter] = defaultdict(Counter)
    for folder in folders[3::4]:
        data = pd.read_csv(folder / "responses.csv")
        for package in FITS:
            script, output = folder / f"export_{package}.R", folder / f"export_{package}.csv"
            text = r_script(data, package)
            if not (output.exists() and script.read_text() == text):
                script.write_text(text)
                output.unlink(missing_ok=True)
                for rscript in rscripts:
                    if not subprocess.run(
                        [rscript, script, output], capture_output=True
                    ).returncode:
                        break
            agrees = output.exists() and gr.crosscheck(data, output).agrees
            counts[package].update({"scripts": 1, "agree": int(agrees)})
    return counts


def table(title: str, counts: dict[str, Counter], columns: list[str]) -> pd.Series:
    """Print the counts in Markdown, and return their totals."""
    frame = pd.DataFrame(counts).T.reindex(columns=columns).fillna(0).astype(int)
    if len(frame) > 1:
        frame.loc["all"] = frame.sum()
    for row in [title, *columns], ["---", *["---:"] * len(columns)], *frame.itertuples():
        print(f"| {' | '.join(map(str, row))} |")
    print()
    return frame.iloc[-1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--rscript", action="append", help="default: Rscript; may be repeated")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--folder", type=Path, help="keeps the peers' outputs")
    options = parser.parse_args()
    rscripts, rng = options.rscript or ["Rscript"], np.random.default_rng(options.seed)
    explained = {program: Counter() for program in (*ITEMS, *PERSONS, ROUNDED)}
    caught: dict[str, Counter] = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as scratch:
        root = (options.folder or Path(scratch)) / f"seed_{options.seed}"
        folders = run_peers(root, options.seed, rscripts)
        for folder in folders:
            check_folder(folder, rng, explained, caught)
        scripts = check_scripts(folders, rscripts)
    rounded = {ROUNDED: explained.pop(ROUNDED)}
    outputs = table("output", explained, OUTCOMES)
    short = table("rounded to 2 decimals", rounded, OUTCOMES)
    faults = table("fault", caught, ["outputs", "caught", "named"])
    exports = table("exported script", scripts, ["scripts", "agree"])
    targets = {
        "every program ran": all(explained.values()),
        "95% are explained": outputs["right"] >= 0.95 * outputs.sum(),
        "none is explained wrongly": not outputs["wrong"] + short["wrong"],
        "every fault is caught and named": faults.nunique() == 1,
        "every exported script agrees": exports.nunique() == 1,
    }
    for target, met in targets.items():
        print(f"{'met' if met else 'MISSED'}: {target}")
    return int(not all(targets.values()))


if __name__ == "__main__":
    sys.exit(main())
