"""Reads a file in blocks: decompression, size limits and decoding."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

from sgl.utils import SglError, format_option

MAX_BYTES = 2**33
MAX_LINE_BYTES = 2**20


def get_extension(path: Path) -> str:
    """The lower-case extension that identifies a file's format: .mtx for graph.mtx.gz."""
    is_compressed = path.suffix.lower() in _OPENERS
    return (Path(path.stem) if is_compressed else path).suffix.lower()


def read_blocks(path: Path, has_lines: bool = True) -> Iterator[bytes]:
    """The content of a plain, .gz, .bz2, .xz or single-file .zip file. `has_lines` limits the line length."""
    size = partial_line_size = 0
    try:
        stored_size = path.stat().st_size
        with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as stream:
            while block := stream.read(MAX_LINE_BYTES):
                size += len(block)
                if max(size, stored_size) > MAX_BYTES:
                    raise SglError(f"the text exceeds the limit of {MAX_BYTES >> 30} GiB: use Parquet")
                line_end = re.search(rb"[\r\n]|\Z", block)
                if has_lines and line_end and partial_line_size + line_end.start() > MAX_LINE_BYTES:
                    raise SglError(f"a line exceeds the limit of {MAX_LINE_BYTES >> 20} MiB")
                partial_line_size = len(block) - 1 - max(block.rfind(b"\n"), block.rfind(b"\r"))
                yield block
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError) as error:
        raise SglError(f"cannot be read: {getattr(error, 'strerror', None) or error}") from None


def transcode_to_utf8(blocks: Iterable[bytes], encoding: str | None) -> Iterator[bytes]:
    """`blocks` as UTF-8 with \\n line ends and no byte-order marks (concatenated files have several)."""
    name, option = str(encoding or "UTF-8"), format_option("encoding")
    hint = f"set {option}=, such as {option}=cp1252 or {option}=utf-16"
    try:
        "".encode(name)  # unlike codecs.lookup, this rejects non-text codecs such as hex
    except (LookupError, ValueError):
        raise SglError(f"{option}={encoding} is not a known text encoding") from None
    decoder, line_count = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(name)(), True), 0
    for block in chain(blocks, [b""]):
        try:
            text = decoder.decode(block, final=not block).replace("\ufeff", "").encode()
        except UnicodeError as error:
            line = line_count + block.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise SglError(f"line {line} is not {name} text: {hint}") from None
        if b"\0" in text:
            raise SglError(f"contains NUL bytes, so it is not {name} text: {hint}")
        line_count += text.count(b"\n")
        yield text


def _open_zip(path: Path, _mode: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if len(names) != 1:
            raise SglError(f"the archive contains {len(names)} files: extract it and specify one")
        return archive.open(names[0])


_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_zip}
