"""python -m validation [study ...] prints the tables of docs/validation.md."""

import importlib
import sys
import warnings

STUDIES = (
    "holdout",
    "intervals",
    "stopping",
    "tuning",
    "importance",
    "decisions",
    "categories",
    "breiman",
    "seeds",
)

warnings.simplefilter("ignore")
for name in sys.argv[1:] or STUDIES:
    study = importlib.import_module(f"validation.{name}")
    print(f"\n## {name}: {study.__doc__}")
    study.main()
