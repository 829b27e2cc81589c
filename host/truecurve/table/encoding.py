"""The encoding of a file that a user saved."""

import chardet

# A table has too few words to tell more encodings apart; --encoding takes any other.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030")


def detect_encoding(content: bytes) -> str | None:
    return chardet.detect(content, include_encodings=_ENCODINGS)["encoding"]
