"""A forest that tunes itself out of bag."""
