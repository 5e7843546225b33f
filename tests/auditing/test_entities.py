import numpy as np
import pandas as pd
import pytest
from scipy.stats import f_oneway

from oobforest.auditing.levels import Effects
from tests import samples
from tests.auditing.helpers import findings, panel, serious, table


@pytest.mark.parametrize("disguise", [None, "text", "numbers"])
def test_speakers_are_groups(disguise):
    X, y = samples.real("vowel")
    if disguise:
        X = X.rename(columns={"speaker": "q"}).sample(frac=0.8, random_state=0)
    if disguise == "numbers":
        X["q"] = pd.factorize(X["q"])[0]
    found = findings(X, y[X.index])["groups"]
    assert (found.columns, found.serious) == ([X.columns[0]], True)
    assert found.scores["by_row"] > 0.85 > 0.65 > found.scores["new_groups"]
    assert [side.baseline for side in found.comparison] == pytest.approx([1 / 11] * 2, abs=0.01)


@pytest.mark.parametrize("count", [10, 30])
def test_a_sorted_panel_names_its_entity_and_not_time(count):
    found = findings(*panel(count, 240 // count))
    assert found["groups"].columns == ["q"]
    assert "time" not in found


def test_patients_numbered_before_controls_are_groups_and_no_leak():
    X, _, patient = samples.grouped(0, 60)
    found = findings(pd.DataFrame(X).add_prefix("x").assign(q=patient), patient < 30)
    assert found["groups"].columns == ["q"]
    assert "leak" not in found


def test_a_small_fall_is_mild_and_none_is_nothing():
    assert not findings(*panel(30, 20, effect=0.4))["groups"].serious
    assert "groups" not in findings(*panel(effect=0))


@pytest.mark.parametrize("sort", [False, True])
def test_an_ordinary_category_is_not_an_entity(sort):
    X, y = table()
    product = np.random.default_rng(1).integers(0, 12, 600)
    product = np.sort(product) if sort else product
    assert serious(X.assign(product=product.astype(str)), y + 6 * (product % 2)) == []


def test_useful_measurements_are_not_entities():
    X, y = table(1000, 0.5)
    rng = np.random.default_rng(1)
    X = X.assign(
        glucose=rng.normal(120, 30, 1000).round(), calls=rng.poisson(2.5, 1000), age=np.arange(1000) % 60
    )
    assert "groups" not in findings(X, y + X["glucose"] / 10 + 8 * (X["calls"] > 3) + 6 * (X["age"] == 18))


def test_a_numbered_panel_is_found_and_a_smooth_measurement_is_not():
    rng, animal = np.random.default_rng(0), np.random.default_rng(1).permutation(600) % 50
    X = pd.DataFrame({"chick": animal, "age": rng.random(600), "diet": animal // 13})
    assert findings(X, X["age"] + X["diet"] + rng.normal(size=50)[animal])["groups"].columns == ["chick"]
    assert "groups" not in findings(X, X["age"] + np.sin(animal / 3))


@pytest.mark.parametrize("seed", range(4))
def test_random_whole_numbers_are_no_entity_with_time(seed):
    X, y = samples.linear(400, seed=seed)
    X = np.column_stack([X, np.random.default_rng(seed).integers(0, 40, 400)])
    assert serious(X, y, time=np.arange(400)) == []


def test_groups_that_the_fit_was_not_told():
    X, y, groups = samples.grouped(0)
    assert findings(X, y, told={"groups": groups})["groups"].serious


def test_effects_agree_with_an_analysis_of_variance():
    rng = np.random.default_rng(0)
    codes = np.arange(6000) % 600
    table = np.column_stack([rng.normal(size=600)[codes], np.sin(codes / 40) * 2**0.5, 0 * codes])
    table += rng.normal(size=table.shape)
    table = (table - table.mean(axis=0)) / table.std(axis=0)
    effects, ratio = Effects.of(codes, table), f_oneway(*table.reshape(10, 600, 3).swapaxes(0, 1)).statistic
    assert effects.total == pytest.approx((ratio - 1) / (ratio + 9), abs=0.005)
    assert effects.jagged == pytest.approx([0.5, 0, 0], abs=0.06)
    assert effects.errors[0] > 10 > 3 > abs(effects.errors[1:]).max()
