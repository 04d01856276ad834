"""The Rasch model as a generalised linear model."""

# The public names are listed in `__init__.pyi`. Each loads on first use, and nothing loads here,
# so that the command line is in charge of Ctrl-C before the slow imports begin.


def __getattr__(name: str) -> object:
    from importlib import import_module

    homes = _homes()
    if name == "__all__":
        value = sorted(homes)
    elif name in _submodules():
        value = import_module(f"{__name__}.{name}")
    elif name in homes:
        value = getattr(import_module(homes[name]), name)
    else:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_homes(), *_submodules()})


def _homes() -> dict[str, str]:
    """The module that each public name comes from."""
    import ast
    import pkgutil

    statements = ast.parse(pkgutil.get_data(__name__, "__init__.pyi")).body
    imports = (each for each in statements if isinstance(each, ast.ImportFrom))
    return {alias.name: each.module for each in imports for alias in each.names}


def _submodules() -> list[str]:
    import pkgutil

    return [module.name for module in pkgutil.iter_modules(__path__)]
