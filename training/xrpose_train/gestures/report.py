"""A finished study as a page, with its tables as CSV files and its figures as PNGs."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.manifold import TSNE

from xrpose.formats.results import ResultFolder
from xrpose.formats.rows import write_csv
from xrpose.report.curves import save
from xrpose.report.page import element, picture, table, write_page
from xrpose_train.gestures.study import AIRTIME, Study, name_of
from xrpose_train.gestures.trials import Trial

_HEADINGS = {
    "summary": "Accuracy, %",
    "users": "By user",
    "gestures": "By gesture",
    "airtime": "Against the share of airtime spent on sensing",
}
_FIGURES = ("confusion", "tsne", "airtime")
_MAX_POINTS = 1500
_SIMULATED = (
    "The sweeps are simulated, so the figures cannot be compared with the paper's 95.4% and 82.2%."
)


def report_folder(path: Path) -> ResultFolder:
    names = ["index.html", *(f"{x}.csv" for x in _HEADINGS), *(f"{x}.png" for x in _FIGURES)]
    return ResultFolder(path, names)


def write_report(study: Study, folder: Path) -> None:
    drawn = _confusions(study), _embeddings(study), _airtime(study)
    figures = dict(zip(_FIGURES, drawn, strict=True))
    short = "The paper's sessions have 77 windows each; a run with fewer is a shortened one."
    notes = [_SIMULATED, short] if study.data.simulated else [short]
    introduction = " ".join([f"Data: {study.data.source}.", *notes, *study.caveats()])
    parts: list[str] = [element("p", introduction)]
    for name, rows in study.tables().items():
        write_csv(folder / f"{name}.csv", rows)
        parts += [element("h2", _HEADINGS[name]), table(rows[1:], rows[0])]
    for name, figure in figures.items():
        save(figure, folder / f"{name}.png")
        parts.append(picture(folder / f"{name}.png", name))
    write_page(folder / "index.html", "Gestures from beam sweeps", parts)


def _confusions(study: Study) -> Figure:
    figure = Figure(figsize=(3.6 * len(study.arms), 7.2), layout="constrained")
    names = study.data.names
    for arm, (upper, lower) in zip(
        study.arms, figure.subplots(2, len(study.arms), squeeze=False).T, strict=True
    ):
        for axes, test, trials in (
            (upper, "in-domain", [arm]),
            (lower, "unseen", study.folds(arm)),
        ):
            counts = study.confusion(*trials)
            shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
            axes.imshow(shares, cmap="Blues", vmin=0, vmax=100)
            for row, column in zip(*np.nonzero(shares >= 0.5), strict=True):
                share = shares[row, column]
                colour = "white" if share > 55 else "black"
                style = {"ha": "center", "va": "center", "color": colour, "size": 8}
                axes.text(column, row, f"{share:.0f}", **style)
            axes.set_xticks(range(len(names)), names, size=8)
            axes.set_yticks(range(len(names)), names, size=8)
            axes.set(title=f"{name_of(arm)}: {test}", xlabel="predicted", ylabel="true")
    return figure


def _embeddings(study: Study) -> Figure:
    """t-SNE of the last hidden layer, with the last user unseen."""
    trials = [study.folds(arm)[-1] for arm in study.arms if arm.input == study.arms[0].input]
    figure = Figure(figsize=(1 + 5.5 * len(trials), 5), layout="constrained")
    for trial, axes in zip(trials, figure.subplots(1, len(trials), squeeze=False)[0], strict=True):
        _scatter(study, trial, axes)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure


def _scatter(study: Study, trial: Trial, axes: Axes) -> None:
    rows = np.random.default_rng(0).permutation(len(study.data.users))[:_MAX_POINTS]
    embeddings = study.results[trial]["embeddings"][rows].astype(np.float32)
    reducer = TSNE(perplexity=min(30, len(rows) / 4), init="random", random_state=0)
    (x, y), unseen = reducer.fit_transform(embeddings).T, trial.tested(study.data)[rows]
    for gesture, name in enumerate(study.data.names):
        own, colour = study.data.gestures[rows] == gesture, f"C{gesture}"
        axes.scatter(x[own & ~unseen], y[own & ~unseen], s=10, c=colour, alpha=0.3, linewidths=0)
        axes.scatter(x[own & unseen], y[own & unseen], s=30, c=colour, marker="x", label=name)
    axes.set(
        title=f"{name_of(trial)}: t-SNE, x is unseen user {trial.unseen}", xticks=[], yticks=[]
    )


def _airtime(study: Study) -> Figure:
    figure = Figure(figsize=(6, 3.5), layout="constrained")
    axes = figure.subplots()
    axes.plot(100 / np.array(AIRTIME), list(map(study.accuracy, study.airtime)), marker="o")
    axes.set(xlabel="airtime spent on sensing, %", ylabel="in-domain accuracy, %")
    axes.set_title(name_of(study.arms[0]))
    axes.grid(alpha=0.3)
    return figure
