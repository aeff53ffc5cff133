"""Optimizers, and schedules for their rate."""

from ._native.optimizers import *  # noqa: F403
