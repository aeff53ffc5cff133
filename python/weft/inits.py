"""What fills a parameter: `graph.param("w", (3, 4), weft.inits.normal(stddev=0.02))`."""

from ._native.initializers import *  # noqa: F403
