"""The README's plot of test AUC against time."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

_TITLES = {"slashdot": "Slashdot", "epinions": "Epinions"}
_SGL_STYLE = {"color": "#0072b2", "xytext": (9, 0), "ha": "left"}
_BASELINE_STYLE = {"color": "#7b848f", "xytext": (-9, 0), "ha": "right"}
_RC = {"svg.hashsalt": "sgl", "svg.fonttype": "none", "axes.spines.top": False, "axes.spines.right": False}


def plot_predictors(table: str, path: Path) -> None:
    """Plot `table`, the Markdown output of the `predictors` benchmark, to the SVG file `path`."""
    lines = [line for line in table.splitlines() if line.startswith("|")]
    rows = [[field.strip() for field in line.split("|")[1:5]] for line in lines]
    with rc_context(_RC):
        figure = Figure((8, 2.7), layout="constrained")
        for axes, (name, title) in zip(figure.subplots(1, 2, sharey=True), _TITLES.items(), strict=True):
            for _, method, auc, seconds in (row for row in rows if row[0] == name):
                point = float(seconds.replace(",", "")), float(auc)
                style = _SGL_STYLE if method == "sgl" else _BASELINE_STYLE
                axes.plot(*point, "o", color=style["color"], ms=9)
                label = f"{method}, {seconds} s"
                axes.annotate(label, point, textcoords="offset points", va="center", **style)
            axes.set(title=title, xscale="log", xlim=(3, 1000), ylim=(0.84, 1), xlabel="seconds on one core")
            axes.xaxis.set_major_formatter("{x:g}")
        figure.axes[0].set_ylabel("test AUC")
        figure.savefig(path, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
