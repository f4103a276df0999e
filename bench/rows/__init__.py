"""The workloads: each module here lists its subject's in ROWS."""

import importlib
import pkgutil

from row import Row

ROWS: list[Row] = [
    row
    for module in pkgutil.iter_modules(__path__)
    for row in importlib.import_module(f"{__name__}.{module.name}").ROWS
]
