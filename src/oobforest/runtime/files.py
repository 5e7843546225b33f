"""Writing a file so that a failure leaves the old one whole."""

import errno
import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, BinaryIO

_DESCRIPTOR = re.compile(r"/dev/std(out|err)|/(?:dev|proc/self)/fd/(\d+)")
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_KEPT_IN_MEMORY = 2**26


def descriptor_of(path: str | os.PathLike[str]) -> int | None:
    """For a name such as /dev/stdout, which stands for a file that is already open."""
    found = _DESCRIPTOR.fullmatch(os.path.abspath(path))
    return None if found is None else {"out": 1, "err": 2}.get(found[1]) or int(found[2])


@contextmanager
def _naming(name: str | os.PathLike[str]) -> Iterator[None]:
    """A failed write does not say which file it was for."""
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM:
            error.filename = os.fspath(name)
        raise


@contextmanager
def sending(stream: BinaryIO, name: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A stream cannot take anything back, so it gets nothing until all is written."""
    with tempfile.SpooledTemporaryFile(_KEPT_IN_MEMORY) as draft:
        with _naming(tempfile.gettempdir()):
            yield draft
        draft.seek(0)
        with _naming(name):
            shutil.copyfileobj(draft, stream)
            stream.flush()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    descriptor = descriptor_of(path)
    if descriptor is not None or (os.path.exists(path) and not os.path.isfile(path)):
        # A pipe or device must not be replaced, nor a log that the shell opened for appending.
        with (
            _naming(path),
            open(path if descriptor is None else os.dup(descriptor), "wb") as stream,
            sending(stream, path) as draft_file,
        ):
            yield draft_file
        return
    final = Path(path).resolve()
    if not final.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {Path(path).parent} does not exist.")
    draft = final.with_name(f".oobforest-{secrets.token_hex(6)}.part")
    try:
        with _naming(path), draft.open("xb") as file:
            if final.exists():
                shutil.copymode(final, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(final)
    finally:
        draft.unlink(missing_ok=True)
