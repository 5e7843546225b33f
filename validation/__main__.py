"""python -m validation [study ...] prints the tables of docs/validation.md."""

import importlib
import pkgutil
import sys
import warnings

import validation

warnings.simplefilter("ignore")
every = [module.name for module in pkgutil.iter_modules(validation.__path__) if module.name != "__main__"]
for name in sys.argv[1:] or every:
    study = importlib.import_module(f"validation.{name}")
    if hasattr(study, "main"):
        print(f"\n## {name}: {study.__doc__.splitlines()[0]}")
        study.main()
