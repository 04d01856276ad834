"""Libraries that the core install leaves out."""

from importlib import import_module
from typing import Any

from glmrasch.errors import RaschError


def library(module: str, extra: str, task: str) -> Any:
    """An optional library, or a refusal that says what to install."""
    try:
        return import_module(module)
    except ImportError as error:
        package = module.partition(".")[0].replace("_", "-")
        raise RaschError(
            f"{task} needs the extra glmrasch[{extra}]. To add it: pip install {package}"
        ) from error
