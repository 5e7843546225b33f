import pytest

from oobforest.data import limits


@pytest.mark.parametrize(
    ("own", "files"),
    [
        ("0::/", {"memory.max": 10**9}),
        ("0::/jobs/7", {"jobs/7/memory.max": "max", "jobs/memory.max": 10**9}),
        ("5:cpu:/a\n4:memory:/docker/a", {"memory/memory.limit_in_bytes": 10**9}),
    ],
)
def test_the_memory_check_respects_a_container(tmp_path, monkeypatch, own, files):
    for name, content in (files | {"own": own}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(limits, "_CGROUPS", tmp_path)
    monkeypatch.setattr(limits, "_OWN_CGROUPS", tmp_path / "own")
    limits.check_memory(0.9e9, "This", "")
    with pytest.raises(ValueError, match=r"1\.5 GB of memory, and only 1\.0 GB"):
        limits.check_memory(1.5e9, "This", "")
