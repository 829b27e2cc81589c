"""A unit's history, and its trim in the first format: a line of JSON, then its CRC-32 in hex."""

import json

from truecurve_formats.checksum import crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

VERSION = 1


def encode(fields: "dict[str, Any]") -> bytes:
    return _sealed(json.dumps(dict(fields, version=VERSION)).encode())


def decode(content: bytes, model_id: int) -> "dict[str, Any]":
    text = content[:-10]
    fields: dict[str, Any] = json.loads(text) if content == _sealed(text) else {}
    if fields.get("version", 0) > VERSION:
        raise ValueError("the trim has the newer format %d: upgrade truecurve" % fields["version"])
    if fields.get("model") != model_id:
        raise ValueError("the trim is damaged: run `truecurve trim --clear`, then trim again")
    return fields


def _sealed(text: bytes) -> bytes:
    return text + ("\n%08x\n" % crc32(text)).encode()
