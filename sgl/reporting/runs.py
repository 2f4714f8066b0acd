"""Reading the evaluations in a set of run directories."""

import json
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from sgl.datasets import DATASETS
from sgl.graph import TEST_SIZE
from sgl.io import READ_OPTIONS
from sgl.reporting.filenames import ERROR_FILE, METRICS_FILE
from sgl.utils import SglError

_SCORE_NAMES = ("auc", "macro_f1", "accuracy", "average_precision_negative", "calibration_error", "val_auc")
_CURVE_SIZES = {"roc": 101, "precision_negative": 100}
_CURVE_SIZES |= dict.fromkeys(("bin_edges", "bin_positive", "bin_expected"), 10)
_MAX_FILE_BYTES = 2**20

SkippedRuns = list[tuple[Path, str]]  # the directory and the reason: failed, unreadable or superseded


@dataclass(frozen=True)
class Run:
    directory: Path
    data: str
    checksum: str
    protocol: str
    model: str
    parameters: dict[str, str]  # all that distinguishes it from other runs of the model, except the seed
    explicit_parameters: set[str]  # the names of those that the user set
    seed: int
    test_edge_count: int
    metrics: dict[str, float]
    by_embeddedness: dict[str, tuple[float, float]]  # the edge count and accuracy of each bin
    curves: dict[str, np.ndarray]
    environment: str


def read_runs(directories: list[Path]) -> tuple[list[Run], SkippedRuns]:
    """The evaluations found recursively in `directories`, keeping the latest of duplicates, and the rest."""
    skipped: SkippedRuns = []
    paths: dict[Path, Path] = {}  # keyed by resolved path, because directories can overlap
    for directory, name in product(directories, (METRICS_FILE, ERROR_FILE)):
        paths |= {path.resolve(): path for path in sorted(directory.rglob(name))}
    runs: dict[tuple[Any, ...], Run] = {}
    for path in sorted(filter(Path.is_file, paths.values()), key=lambda path: path.stat().st_mtime_ns):
        try:
            if path.name == ERROR_FILE:
                skipped.append((path.parent, "failed: " + _read_text(path).partition("\n")[0]))
                continue
            record = json.loads(_read_text(path))
            sections = [record, record["time"]] if "time" in record else [record]  # "time" is the replay
            for run in [_parse_run(record, metrics, path.parent) for metrics in sections]:
                key = run.checksum or run.data, run.protocol, run.model, repr(run.parameters), run.seed
                if key in runs:
                    skipped.append((runs[key].directory, f"superseded by {run.directory}"))
                runs[key] = run
        except Exception:  # any file can have that name, and its content must not abort the report
            skipped.append((path.parent, f"its {path.name} is corrupt or was not written by sgl"))
    if not runs:
        cause = "; {}: {}".format(*skipped[0]) if skipped else ""
        raise SglError(f"no evaluation ({METRICS_FILE}) found in {', '.join(map(str, directories))}{cause}")
    return list(runs.values()), list(dict.fromkeys(skipped))


def _read_text(path: Path) -> str:
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise ValueError(f"{path} exceeds {_MAX_FILE_BYTES} bytes")
    return path.read_text("utf-8")


def _parse_run(record: dict[str, Any], metrics: dict[str, Any], directory: Path) -> Run:
    """The run for `metrics`, a section of `record`. Older versions of sgl omit some of the keys."""
    config = record.get("config") or yaml.safe_load(_read_text(directory / ".hydra" / "config.yaml"))
    parameters = {name: _format_value(value) for name, value in record["parameters"].items()}
    for name in ("seed", "split", "steps"):
        parameters.pop(name, None)
    parameters |= {"device": parameters["device"].partition(":")[0], "sgl": str(record["sgl"])}
    if (explicit_parameters := record.get("explicit_parameters")) is None:  # older configs default to null
        explicit_parameters = [name for name, value in config["model"].items() if value is not None]
    dataset_checksum = DATASETS[record["data"]].sha256 if record["data"] in DATASETS else ""
    scores = {name: np.nan if metrics[name] is None else float(metrics[name]) for name in _SCORE_NAMES}
    bins = metrics["by_embeddedness"].items()
    curves = {
        name: np.array(metrics["curves"][name], np.float64).reshape(size)
        for name, size in _CURVE_SIZES.items()
        if "curves" in metrics
    }
    return Run(
        directory=directory,
        data=_escape_surrogates(record["data"]),
        checksum=_escape_surrogates(record.get("data_sha256") or dataset_checksum),
        protocol=_escape_surrogates(_format_protocol(metrics, config)),
        model=_escape_surrogates(record["model"]),
        parameters=parameters,
        explicit_parameters=set(explicit_parameters),
        seed=int(record["seed"]),
        test_edge_count=int(metrics["test_edges"]),
        metrics=scores | {"seconds": float(metrics["fit_seconds"] + metrics["predict_seconds"])},
        by_embeddedness={label: (float(row["edges"]), float(row["accuracy"] or 0)) for label, row in bins},
        curves=curves,
        environment=_escape_surrogates(_format_environment(record)),
    )


def _format_environment(record: dict[str, Any]) -> str:
    versions = record.get("versions", {})
    fields = [f"{name} {versions[name]}" for name in versions if name in ("sgl", "python", "torch")]
    if "threads" in record:
        fields.append(f"{record['device_name']}, {record['threads']} thread{'s' * (record['threads'] != 1)}")
    return ", ".join(fields) or f"sgl {record['sgl']}"


def _format_protocol(metrics: dict[str, Any], config: dict[str, Any]) -> str:
    percent, by_time = f"{100 * (config.get('test_size') or TEST_SIZE):g}%", metrics["split"] == "time"
    terms = [f"latest {percent}, replayed in {metrics['steps']} steps" if by_time else f"random {percent}"]
    terms += ["balanced"] * bool(config.get("balance"))
    terms += ["kept as structure"] * (bool(config.get("keep_structure")) and not by_time)
    terms += [f"{key}={_format_value(config[key])}" for key in READ_OPTIONS if config.get(key) is not None]
    return ", ".join(terms)


def _format_value(value: Any) -> str:
    """`value` in the syntax of a command-line override."""
    if isinstance(value, list):
        return f"[{','.join(map(_format_value, value))}]"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).lower() if isinstance(value, bool) else _escape_surrogates(value)


def _escape_surrogates(value: Any) -> str:
    return str(value).encode(errors="backslashreplace").decode()  # a file name need not be valid UTF-8
