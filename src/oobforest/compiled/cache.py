"""Machine code on disk: one file for each digest. A cache that fails only costs the time to compile again."""

import contextlib
import hashlib
import uuid
from pathlib import Path

import numba
import platformdirs

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_MAX_BYTES = 2**24  # room for every kernel, for dozens of versions or processors
_SUFFIX = ".kernel"


def _folders() -> list[Path]:
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR, "oobforest")]
    return [Path(__file__).with_name("__pycache__"), platformdirs.user_cache_path("oobforest")]


def read(key: str) -> bytes | None:
    """The code kept under a key, if it is there and whole."""
    for folder in _folders():
        with contextlib.suppress(OSError):
            content = (folder / f"{key}{_SUFFIX}").read_bytes()
            code = content[_CHECKSUM_BYTES:]
            if content[:_CHECKSUM_BYTES] == hashlib.sha256(code).digest():
                return code
    return None


def write(key: str, code: bytes) -> bool:
    """Keep code in the first folder that takes it. False if none does."""
    for folder in _folders():
        # Written under another name first, so that other processes never see a part of it.
        draft = folder / f"{uuid.uuid4().hex}{_SUFFIX}"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            _drop_oldest(folder)
            draft.write_bytes(hashlib.sha256(code).digest() + code)
            draft.replace(folder / f"{key}{_SUFFIX}")
            return True
        except OSError:
            with contextlib.suppress(OSError):
                draft.unlink()
    return False


def _drop_oldest(folder: Path) -> None:
    files = []
    for path in folder.glob(f"*{_SUFFIX}"):
        with contextlib.suppress(OSError):  # another process may have removed it
            status = path.stat()
            files.append((status.st_mtime, status.st_size, path))
    total = 0
    for _, size, path in sorted(files, reverse=True):
        total += size
        if total > _MAX_BYTES:
            with contextlib.suppress(OSError):
                path.unlink()
