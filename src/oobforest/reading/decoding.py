"""From bytes to lines of text."""

import codecs
import io
import logging
from collections.abc import Iterator
from typing import BinaryIO

WESTERN = "windows-1252"
_BLOCK = 2**25  # bytes that are decoded at once, so that a file may be larger than memory
_MOST_NULS = 0.1  # of the characters. Exports pad a few cells with them, but more means that it is not text.
_MARKED = ["utf-16le", "utf-16be", "utf-32le", "utf-32be"]  # known by their byte-order marks


class Lines:
    """`encoding` is the user's. `usual` is for text that is not valid UTF-8 and has no byte-order mark."""

    def __init__(self, stream: BinaryIO, encoding: str | None, usual: str | None) -> None:
        self._stream, self._told, self._usual = stream, encoding, usual or WESTERN
        self.encoding = encoding or "utf-8"

    def blocks(self) -> Iterator[io.TextIOBase]:
        if self._told is not None:
            yield io.TextIOWrapper(self._stream, _codec(self._told))
            return
        from bs4.dammit import UnicodeDammit

        logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # what it would warn of is refused here
        expected = ["utf-8", self._usual.lower()]
        while block := self._stream.read(_BLOCK) + self._stream.readline():
            decoded = UnicodeDammit(block, user_encodings=expected)
            text, used = decoded.unicode_markup or "", (decoded.original_encoding or "").lower()
            is_whole = used in expected + _MARKED and not decoded.contains_replacement_characters
            if not is_whole or text.count("\0") > _MOST_NULS * len(text):
                raise ValueError(
                    "The file is not text in UTF-8 or Windows-1252, nor Parquet or a workbook. "
                    "Name its encoding, as in --encoding utf-16 or --encoding shift_jis."
                )
            if used != "utf-8":
                self.encoding = used
            yield io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")

    @property
    def description(self) -> str:
        name = self.encoding.upper() if self.encoding.startswith("utf") else self.encoding.capitalize()
        is_assumed = self._told is None and self.encoding == WESTERN
        return f"{name} text" + " (if letters look wrong, pass --encoding)" * is_assumed


def _codec(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(
            f"--encoding names {encoding!r}, which is unknown. Try one such as utf-8, utf-16 or windows-1250."
        ) from None
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
