"""Kept apart from the parsers, which a board unloads once its model is ready."""

RECORD_REMEDY = "Run `truecurve trim --clear`, and then adapt or trim the unit again"


class ImageError(ValueError):
    """The bytes are not a model that this version can run."""
