import matplotlib
import pytest
from hypothesis import settings

matplotlib.use("agg")
settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    # The sweep compiles every kernel again. Started last, it would leave the other worker idle.
    items.sort(key=lambda item: item.path.name != "test_sweep.py")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    import matplotlib.pyplot as plt

    plt.close("all")
