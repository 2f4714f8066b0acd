"""One-line messages for invalid input."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from hydra.errors import HydraException, InstantiationException, MissingConfigException
from omegaconf.errors import ConfigAttributeError, ConfigKeyError, OmegaConfBaseException, ValidationError

from sgl.utils import SglError

INPUT_ERRORS = (SglError, HydraException, OmegaConfBaseException, OSError, MemoryError)
_FAILED_STATUS, _INTERRUPTED_STATUS = 2, 130


@contextmanager
def exit_on_error() -> Iterator[None]:
    try:
        yield
    except INPUT_ERRORS as error:
        print(f"sgl: error: {format_error(error)}", file=sys.stderr)
        sys.exit(_FAILED_STATUS)
    except KeyboardInterrupt:
        print("sgl: interrupted", file=sys.stderr)
        sys.exit(_INTERRUPTED_STATUS)


def format_error(error: Exception) -> str:
    summary = str(error).partition("\n")[0]
    match error, error.__cause__ or error.__context__:
        case MissingConfigException(options=options, missing_cfg_file=path), _ if options:
            group, _, name = str(path).rpartition("/")
            hint = ", or install sgl's sweep extra" if group.startswith("hydra/") else ""
            return f"unknown {group} '{name}': choose from {', '.join(options)}{hint}"
        case InstantiationException(), Exception() as cause:
            return f"cannot build the model: {format_error(cause)}"
        case HydraException(), (ConfigAttributeError() | ConfigKeyError()) as cause:
            return f"unknown option '{cause.full_key}': it does not apply to this task or model"
        case HydraException(), ValidationError() as cause:
            return f"{summary}: {str(cause).splitlines()[0]}"
        case HydraException(), _:
            return f"{summary} (options are written name=value: see sgl --help)"
        case MemoryError(), _:
            return "out of memory"
        case OSError(filename=path, strerror=str(reason)), _:
            if str(path).startswith(("outputs", "multirun")):
                return f"cannot create the run directory ({reason}): set hydra.run.dir= or hydra.sweep.dir="
            return f"{path}: {reason}" if path else reason
    return summary if isinstance(error, OmegaConfBaseException) else " ".join(str(error).split())
