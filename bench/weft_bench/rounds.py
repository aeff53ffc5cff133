"""How sides are compared: they take turns, so that the machine's moods fall on all alike."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from .harness import Process, Side

# Each gives the figure of one round.
Turns = Mapping[str, Callable[[], float]]
# Programs that answer a request with the seconds that it took, by the names of their sides.
Servers = dict[str, Process]

# Lets the threads of the side that has just run stop spinning.
PAUSE = 0.25
TRIAL_ROUNDS = 2


def alternate(turns: Turns, rounds: int, pause: float = PAUSE) -> list[Side]:
    figures: dict[str, list[float]] = {name: [] for name in turns}
    for _ in range(rounds):
        for name, turn in turns.items():
            time.sleep(pause)
            figures[name].append(turn())
    return [Side(name, own) for name, own in figures.items()]


def milliseconds(server: Process, request: object) -> float:
    return 1000 * float(server.ask(request)["seconds"])


def _requests(servers: Servers, request: object) -> dict[str, Callable[[], float]]:
    return {name: partial(milliseconds, server, request) for name, server in servers.items()}


def with_memory(sides: list[Side], servers: Servers) -> list[Side]:
    """Ends the servers, which tells their peak memory."""
    megabytes = {name: server.finish().peak_megabytes for name, server in servers.items()}
    return [replace(side, megabytes=megabytes.get(side.name)) for side in sides]


def race(servers: Servers, request: object, rounds: int, beside: Turns | None = None) -> list[Side]:
    """The milliseconds of each server, and then the figures of what takes turns beside them."""
    return with_memory(
        alternate({**_requests(servers, request), **(beside or {})}, rounds), servers
    )


def keep_only(winner: str, servers: Servers) -> Servers:
    for name in servers.keys() - {winner}:
        servers[name].finish()
    return {winner: servers[winner]}


def keep_fastest(servers: Servers, request: object) -> Servers:
    """A short trial among the settings of one peer."""
    if len(servers) < 2:
        return servers
    sides = alternate(_requests(servers, request), TRIAL_ROUNDS)
    print("trial: " + "; ".join(f"{side.name}: {min(side.rounds):.4g} ms" for side in sides))
    return keep_only(min(sides, key=lambda side: min(side.rounds)).name, servers)
