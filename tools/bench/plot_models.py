"""Makes the table and the plot of docs/performance.md from the results of tools.bench.models."""

import argparse
import json
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from matplotlib.figure import Figure

from tools.bench.models import Result

# For each build at each count of threads, the ratio of each model.
Columns = dict[str, dict[str, float]]


def columns_of(results: list[Result]) -> Columns:
    columns: Columns = {}
    for result in results:
        for build, ratio in result.ratios.items():
            title = f"{build}, {result.threads} thread{'s' * (result.threads > 1)}"
            columns.setdefault(title, {})[result.model] = ratio
    return columns


def print_table(results: list[Result], columns: Columns) -> None:
    first = [each for each in results if each.threads == results[0].threads]
    rows = [["model", "fastest peer", "its ms", *columns], ["---"] * (3 + len(columns))]
    for each in first:
        ratios = [f"{column[each.model]:.2f}" for column in columns.values()]
        rows.append([each.model, each.peer, f"{each.ms[each.peer]:.3g}", *ratios])
    rows.append(
        ["**geometric mean**", "", "", *(f"**{geometric_mean(c.values()):.2f}**" for c in columns.values())]
    )
    for row in rows:
        print(f"| {' | '.join(row)} |")


def plot(columns: Columns, file: Path) -> None:
    models = list(next(iter(columns.values())))
    figure = Figure(figsize=(7, 1 + 0.4 * len(models)), layout="constrained")
    axes = figure.add_subplot()
    height = 0.8 / len(columns)
    for k, (title, column) in enumerate(columns.items()):
        axes.barh(np.arange(len(models)) + k * height, [column[each] for each in models], height, label=title)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_yticks(np.arange(len(models)) + 0.4 - height / 2, [Path(each).stem for each in models])
    axes.invert_yaxis()
    axes.set_xlabel("time of the fastest peer / time of Hone, measured")
    figure.legend(loc="outside upper center", ncols=len(columns))
    figure.savefig(file, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, help="files from --json, all of the same models")
    parser.add_argument("--plot", type=Path, metavar="FILE.png")
    options = parser.parse_args()
    results = [
        Result(**json.loads(line)) for file in options.results for line in file.read_text().splitlines()
    ]
    columns = columns_of(results)
    print_table(results, columns)
    if options.plot:
        plot(columns, options.plot)


if __name__ == "__main__":
    main()
