"""How bad input reaches the user: one line, no traceback."""

import sys
from importlib.util import find_spec

from pcqa.errors import InputError

USER_ERRORS = (InputError, OSError)


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}."
    return str(error) if isinstance(error, USER_ERRORS) else f"{type(error).__name__}: {error}"


def report_error(error: Exception) -> None:
    print(f"error: {describe(error)}", file=sys.stderr)


def require_train_extra(what: str) -> None:
    if not all(find_spec(package) for package in ("torch", "hydra", "timm")):
        raise InputError(f'{what} needs the train extra. In the repository: pip install ".[train]"')
