"""Quality of the streaming filters: python -m benchmarks.quality.filters [SECTION ...]

Sections: fir, real, published, switch, arx, iir. Every seed is 1000 or more, and no recording
here was used to choose FOGM's constants.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.stats import sem, t

import fogm_adapt as fa
from fogm_adapt import datasets
from fogm_adapt.evaluation.contenders import contender
from fogm_adapt.evaluation.trial import run

SEEDS = range(1000, 1005)
FAR, NEAR = fa.FOGM().orders
PLAIN = ["lms", "leaky-lms", "sign-lms", "nlms", "npvss", "ipnlms"]
LINEAR = [contender(name + suffix) for name in PLAIN for suffix in ("", "+w")]
HEAVY = [contender(name) for name in ("ap", "ap+w", "rls")]
ABLATIONS = [
    replace(contender("order-1"), label="Order 1, at each run's best step"),
    fa.Contender.among("One step shared by all taps", [fa.FOGM(per_tap=False)]),
    fa.Contender.among("No switch: the far order alone", [fa.FOGM((FAR, FAR))]),
    fa.Contender.among("A switch to order 1", [fa.FOGM((FAR, 1))]),
    fa.Contender.among("No whitening", [fa.FOGM()], whiten=False),
]
ORDER_ONE = [contender(fa.FOGM((1, 1), 10.0**power)) for power in range(8)]
FORGETTING = [contender(fa.RLS(f)) for f in (0.9, 0.95, 0.98, 0.99, 0.995, 0.998, 0.999, 1.0)]


def labels(contenders):
    return [entry.label for entry in contenders]


def show(title, columns, corner=""):
    """Print a table, given as {column: {row: cell}}."""
    rows = dict.fromkeys(row for column in columns.values() for row in column)
    print(f"\n**{title}**\n\n| {corner} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for row in rows:
        print(f"| {row} |", *(f"{column.get(row, 'not run')} |" for column in columns.values()))
    sys.stdout.flush()


def db(value):
    return "diverged" if np.isnan(value) else f"{value:z.1f}"


def mean_of(values):
    """The mean over scenes and seeds of a table of runs, with its 95% interval over seeds."""
    by_seed = values.unstack("scene").mean(axis=1, skipna=False)
    if by_seed.isna().any():
        return f"diverged in {values.isna().sum()} of {values.size}"
    spread = f" ± {t.ppf(0.975, by_seed.size - 1) * sem(by_seed):.1f}" if by_seed.size > 1 else ""
    return db(by_seed.mean()) + spread


def gains(pool, scenes, rules, seeds=SEEDS, **settings):
    """dB over NLMS at its best step: a row for each scene and seed, a column for each rule."""
    runs = fa.compare(scenes, rules, seeds=seeds, executor=pool, **settings).runs
    for label, count in runs[runs.at_edge].groupby("rule").size().items():
        print(f"{scenes}: {label} ended at the edge of its sweep {count} time(s)", file=sys.stderr)
    table = runs.set_index(["scene", "seed", "rule"]).gain_db.unstack()
    return table.loc[runs.scene.unique()]


def lead_over(table, rivals):
    """FOGM's lead over whichever rival is best on average, and that rival."""
    best = table[labels(rivals)].mean(skipna=False).idxmax()
    return table["FOGM"] - table[best], best


def report_fir(tables):
    """FOGM's targets, the rivals and the ablations, with a column for each set of scenes."""
    targets, rivals, ablations = {}, {}, {}
    for name, table in tables.items():
        ours, (lead, best) = table["FOGM"], lead_over(table, LINEAR)
        targets[name] = {
            "Seeds": table.index.unique("seed").size,
            "Over NLMS": mean_of(ours),
            "Over NLMS, worst scene": db(ours.groupby("scene").mean().min()),
            "Over NLMS, worst run": db(ours.min()),
            "Over standard LMS": mean_of(ours - table["LMS"]),
            "Over the best other rule of linear cost": mean_of(lead),
            "That rule": best,
            "Over the best of those rules in each run": mean_of(
                ours - table[labels(LINEAR)].max(axis=1)
            ),
            "Runs in which FOGM diverged": ours.isna().sum(),
        }
        shown = [label for label in ["FOGM", *labels(LINEAR + HEAVY)] if label in table]
        rivals[name] = {label: mean_of(table[label]) for label in shown if label != "NLMS"}
        ablations[name] = {
            "Order 1, at the best single step": mean_of(lead_over(table, ORDER_ONE)[0]),
            **{label: mean_of(ours - table[label]) for label in labels(ABLATIONS)},
        }
    show("FOGM's lead in dB; each rival has its best setting for each run", targets)
    show("Every rule, in dB over NLMS", rivals, "Rule")
    show("dB lost without each part of FOGM", ablations, "Variant")


def report_scenes(title, table, rivals):
    means = table.groupby("scene", sort=False).mean()
    others = means[[label for label in labels(rivals) if label in means]]
    columns = {"FOGM": means["FOGM"].map(db), "LMS": means["LMS"].map(db)}
    columns |= {"Best rival": others.max(axis=1).map(db), "That rival": others.idxmax(axis=1)}
    show(f"{title}, in dB over NLMS", {k: v.to_dict() for k, v in columns.items()}, "Scene")


def fir(pool):
    rules = ["fogm", *LINEAR, *ABLATIONS, *ORDER_ONE]
    tables = {
        "16 taps": gains(pool, "synthetic", rules + HEAVY, n_taps=16),
        "64 taps": gains(pool, "synthetic", rules + HEAVY, n_taps=64),
        "256 taps": gains(pool, "synthetic", rules, SEEDS[:3], n_taps=256),
    }
    report_fir(tables)
    report_scenes("Each scene at 64 taps", tables["64 taps"], LINEAR + HEAVY)

    scenes = datasets.synthetic_scenes(SEEDS[0])
    levels = {}
    for a, b in [(1, 1), (1e-6, 1e-6), (32768, 32768), (1e-6, 32768), (32768, 1e-6)]:
        scaled = [replace(s, x=a * s.x, d=b * s.d, clean=b * s.clean) for s in scenes]
        scores = [scene.score(run(scene, fa.FOGM()).estimate) for scene in scaled]
        levels[f"{a:g}, {b:g}"] = {"dB removed": f"{np.mean(scores):.2f}"}
    show("FOGM at other signal levels, 64 taps, one seed", levels, "x and d scaled by")


def real(pool):
    rules = ["fogm", *LINEAR, *HEAVY, *ABLATIONS, *ORDER_ONE]
    tables = {
        "Eight real scenes": gains(pool, "real", rules, SEEDS[:3]),
        "Six with clicks, fades or a talker": gains(pool, "disturbed", rules, SEEDS[:3]),
    }
    report_fir(tables)
    report_scenes("Each real scene", pd.concat(tables.values()), LINEAR + HEAVY)


def published(pool):
    rules = ["fogm", "classic", "lms"]
    tables = {
        "16 taps": gains(pool, "synthetic", rules, SEEDS[:1], n_taps=16),
        "64 taps": gains(pool, "synthetic", rules, SEEDS[:1], n_taps=64),
        "Eight real scenes": gains(pool, "real", rules, SEEDS[:1]),
    }
    title = "The rule as published, at each run's best form and step: dB over NLMS, one seed"
    columns = {name: {r: mean_of(x[r]) for r in x if r != "NLMS"} for name, x in tables.items()}
    show(title, columns, "Rule")


def after_standstill(rule, seed, minutes=3):
    """dB removed in the 1.6 s after a jump of a path that has stood still for minutes."""
    rng = np.random.default_rng(seed)
    f = fa.FIRFilter(64, rule)
    for length in (minutes * 60 * datasets.SAMPLE_RATE, 25_600):
        x, path = rng.standard_normal(length), rng.standard_normal(64) * np.exp(-np.arange(64) / 10)
        clean = lfilter(path / np.linalg.norm(path), 1, x)
        d = clean + 0.03 * rng.standard_normal(length)
        estimate = f.process(x, d).estimate
    return datasets.Scene("jump", x, d, "fir", {}, clean).score(estimate)


def switch(pool):
    usual = [scene for seed in SEEDS for scene in datasets.synthetic_scenes(seed)]
    noiseless = [replace(s, d=s.clean) for s in usual if "bursts" not in s.name]

    def removed(scenes, rule):
        return np.mean([scene.score(run(scene, rule).estimate) for scene in scenes])

    columns = {}
    for near in (NEAR, 1, FAR):
        rule = fa.FOGM((FAR, near))
        cases = {
            "The eleven scenes": removed(usual, rule),
            "A jump after 3 minutes of standstill": np.mean(
                list(pool.map(after_standstill, [rule] * len(SEEDS), SEEDS))
            ),
            "No noise (scored down to −120 dB)": removed(noiseless, rule),
            **{
                f"`step_size` {factor:,} times too large": removed(
                    usual, replace(rule, step_size=factor * rule.step_size)
                )
                for factor in (100, 10_000)
            },
        }
        columns[f"Orders {FAR:g}, {near:g}"] = {case: db(value) for case, value in cases.items()}
    show("The switch against the far order alone: dB removed at 64 taps", columns, "Case")


def arx(pool):
    rivals = [*LINEAR, contender("rls")]
    rules = ["fogm", *rivals, *FORGETTING]
    tables = {
        "Eight ARX(2,2) scenes": gains(pool, "arx", rules),
        "Sixteen other plants and inputs": gains(pool, "arx-varied", rules),
    }
    columns = {}
    for name, table in tables.items():
        ours, (lead, best) = table["FOGM"], lead_over(table, LINEAR)
        columns[name] = {
            "Over NLMS at each run's best step": mean_of(ours),
            "Over LMS at each run's best step": mean_of(ours - table["LMS"]),
            "Over RLS at its best single forgetting factor": mean_of(
                lead_over(table, FORGETTING)[0]
            ),
            "Over RLS at each run's best forgetting factor": mean_of(ours - table["RLS"]),
            "Over the best gradient rule, tuned for each run": mean_of(lead),
            "That rule": best,
            "Over NLMS, worst run": db(ours.min()),
        }
    show("ARX tracking: FOGM's lead in dB", columns)
    report_scenes("Each ARX(2,2) scene", tables["Eight ARX(2,2) scenes"], rivals)


def iir(pool):
    rules = ["fogm", "lms", "nlms", "nlms+w", "rls"]
    columns = {}
    for name, scenes in (("Output error", "iir"), ("Equation error", "iir-equation")):
        table = gains(pool, scenes, rules)
        lead = table["FOGM"] - table[["LMS", "NLMS"]].max(axis=1)
        jumps = lead.index.get_level_values("scene").str.endswith("jump")
        columns[name] = {
            "Over the better of LMS and NLMS": mean_of(lead),
            "The same, steady plants": mean_of(lead[~jumps]),
            "The same, jumping plants": mean_of(lead[jumps]),
            "The same, worst run": db(lead.min()),
            "Over NLMS with the same whitening": mean_of(table["FOGM"] - table["NLMS, whitened"]),
            "Over RLS": mean_of(table["FOGM"] - table["RLS"]),
        }
    show("Resonant plants: FOGM's lead in dB; rivals at each run's best setting", columns)
    biases = {f"{form.capitalize()} error": pole_bias(form) for form in ("output", "equation")}
    show("Error of the final poles' radius on steady plants, 20 seeds", biases, "Plant")


def pole_bias(form):
    errors = {}
    for seed in range(SEEDS[0], SEEDS[0] + 20):
        for scene in datasets.iir_scenes(seed, form)[::2]:
            f = fa.IIRFilter(**scene.settings)
            f.process(scene.x, scene.d)
            truth = np.r_[1, scene.true_weights[-1, : scene.settings["na"]]]
            found, true = (abs(np.roots(a)).mean() for a in (f.model.a, truth))
            errors.setdefault(f"{len(truth) - 1} poles at radius {true:.2f}", []).append(
                found - true
            )
    return {
        name: f"{np.mean(x):+z.5f} ± {t.ppf(0.975, len(x) - 1) * sem(x):.5f}"
        for name, x in errors.items()
    }


SECTIONS = {section.__name__: section for section in (fir, real, published, switch, arx, iir)}

if __name__ == "__main__":
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as workers:
        for chosen in sys.argv[1:] or SECTIONS:
            print(f"\n## {chosen}")
            SECTIONS[chosen](workers)
