"""Native categories beside ordinal and one-hot codes, by test MSE or Brier score."""

import numpy as np
import pandas as pd

from benchmarks.measure import print_header, print_row
from validation.tables import as_numbers, forest_for, split, squared_loss, table


def main():
    print_header("table", "native ÷ ordinal", "native ÷ one-hot")
    for name in ("ames", "credit", "lending_club"):
        (X, y), losses = table(name), []
        for form in (X, as_numbers(X), pd.get_dummies(X)):
            splits = (split(form, y, seed) for seed in range(6))
            losses.append(
                np.mean(
                    [squared_loss(forest_for(name, random_state=0).fit(*own[:2]), *own[2:]) for own in splits]
                )
            )
        print_row(name, *(f"{losses[0] / other:.3f}" for other in losses[1:]))
