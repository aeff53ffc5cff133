"""Draws a graph for a notebook."""

import shutil
import subprocess
import warnings

MOST_LINES = 3000  # Graphviz takes minutes for much more


def svg(dot: str) -> str | None:
    """None makes the notebook show the graph's text."""
    if "label=" not in dot:
        return None
    if dot.count("\n") > MOST_LINES:
        warnings.warn("the graph is too large to draw; graphviz() gives its text", stacklevel=2)
        return None
    if not shutil.which("dot"):
        warnings.warn("drawing a graph needs Graphviz's program dot", stacklevel=2)
        return None
    done = subprocess.run(["dot", "-Tsvg"], input=dot.encode(), capture_output=True, check=True)
    return done.stdout.decode()
