"""Download and cache of the signed networks in the SNAP collection."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from sgl.datasets.synthetic_graph import generate_graph
from sgl.graph import SignedGraph
from sgl.io import read_graph_cached
from sgl.utils import SglError, atomic_write, compute_checksum, expand_path, format_option

BASE_URL = "https://snap.stanford.edu/data/"
GENERATED_DATASET = "generated"
_TIMEOUT_SECONDS = 30


class Dataset(NamedTuple):
    filename: str
    sha256: str


DATASETS = {
    "bitcoin_alpha": Dataset(
        "soc-sign-bitcoinalpha.csv.gz", "3a178611b9c2f39c9a0dc75936f28557317f1733319b49da4838232b3757cd76"
    ),
    "bitcoin_otc": Dataset(
        "soc-sign-bitcoinotc.csv.gz", "6424ac981dad3a019f697fc1b9fcd85c19d8d9f039797758e9ffb6fea100c373"
    ),
    "epinions": Dataset(
        "soc-sign-epinions.txt.gz", "214513a32f1375695ceab7d7581e463ebe44daa573492de699b0c5d1cf3dde60"
    ),
    "slashdot": Dataset(
        "soc-sign-Slashdot090216.txt.gz", "f5a6ca53c6297d3171022b8ca6c6e6ad4f99a7219e6ea1f96f95b919542e8722"
    ),
    "slashdot_090221": Dataset(
        "soc-sign-Slashdot090221.txt.gz", "55e69b402f2d40bc40e36c7c1211557a3d61927d5a45817f8d3db2d367080ca7"
    ),
    "wiki_elec": Dataset(
        "wikiElec.ElecBs3.txt.gz", "b62b9a64e8605b81632a66295cd4e01c99784ae46ea428c59d18deabca042c89"
    ),
    "wiki_rfa": Dataset(
        "wiki-RfA.txt.gz", "88d53196fb2564a2e20286dbba818832f718cc352bb181a2101d23d2556f0862"
    ),
}
DATASET_NAMES = (GENERATED_DATASET, *DATASETS)


def load_dataset(name: str, *, progress: bool = False, **options: Any) -> SignedGraph:
    """Load a public network, which is downloaded into the directory `SGL_DATA` on first use.

    Args:
        name: A dataset that docs/data.md lists, such as "epinions", or "generated".
        progress: Whether to show a progress bar during a download.
        **options: The options of `read_graph`.

    Returns:
        The graph.

    Raises:
        SglError: If `name` or an option is invalid, the download fails, or the file fails its checksum.
    """
    if name == GENERATED_DATASET:
        if options:
            names = ", ".join(map(format_option, options))
            raise SglError(f"{names}: the generated network is not read from a file, so it takes no options")
        return generate_graph()
    path, cache_directory = fetch_dataset(name, progress), _get_cache_directory() / "parsed"
    with suppress(OSError):
        cache_directory.mkdir(parents=True, exist_ok=True)
    return read_graph_cached(path, options, cache_directory, checksum=DATASETS[name].sha256)


def get_dataset_path(name: str) -> Path:
    if name not in DATASETS:
        raise SglError(f"unknown dataset '{name}': choose from {', '.join(DATASET_NAMES)}")
    return get_data_directory() / DATASETS[name].filename


def get_data_directory() -> Path:
    return expand_path(os.environ.get("SGL_DATA") or _get_cache_directory())


def _get_cache_directory() -> Path:
    import platformdirs  # generated graphs and file paths must work on a CUDA image that lacks it

    return platformdirs.user_cache_path("sgl")


def fetch_dataset(name: str, progress: bool = False) -> Path:
    """Return the path of the dataset's verified file. An existing file is never replaced."""
    path, (filename, expected) = get_dataset_path(name), DATASETS[name]
    if not path.exists():
        download_file(BASE_URL + filename, path, lambda file: compute_checksum(file) == expected, progress)
    elif compute_checksum(path) != expected:
        raise SglError(f"{path} fails {name}'s checksum: delete it to download it again, or read it by path")
    return path


def download_file(url: str, path: Path, is_valid: Callable[[Path], bool], progress: bool) -> None:
    """Download `url` to `path` atomically. Raise SglError on failure, or if `is_valid` rejects the file."""
    import pooch

    try:
        with atomic_write(path) as temporary_path:
            download = pooch.HTTPDownloader(progressbar=progress, timeout=_TIMEOUT_SECONDS)
            download(url, str(temporary_path), None)
            if not is_valid(temporary_path):
                raise SglError(f"{url} is not the expected file: retry, or download it and read it by path")
    except OSError as error:  # the base class of the errors of `requests`
        cause = error.strerror or type(error).__name__
        raise SglError(f"cannot download {url} ({cause}): download it manually into {path.parent}") from None
