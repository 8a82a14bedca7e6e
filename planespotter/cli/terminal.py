"""What the commands print."""

import os
import re
import signal
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Lock, Thread, current_thread, main_thread
from typing import NoReturn

import click

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# Any thread may mute standard error while a native library starts, so messages have their own copy.
_STDERR = os.fdopen(os.dup(2), "w", errors="backslashreplace", closefd=False)


def say(line: str, error: bool = False) -> None:
    """Print one line. Control characters in a file's name must not reach a terminal."""
    file = _STDERR if error and sys.stderr is sys.__stderr__ else None
    click.echo(_CONTROL.sub(lambda found: repr(found[0])[1:-1], line), file, err=error)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def stop(*_: object) -> NoReturn:
    say("Stopped. The same command carries on from here.", error=True)
    sys.stdout.flush()
    os._exit(130)  # the workers are threads, which nothing else can stop. What they save is atomic


@contextmanager
def stopping_at_once() -> Iterator[None]:
    """Stop on Ctrl-C without an exception, which Beam would report as a worker's fault."""
    if current_thread() is not main_thread():
        yield
        return
    before = signal.signal(signal.SIGINT, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


@contextmanager
def progress(scenes: int) -> Iterator[None]:
    """Follow the job's counters. A terminal gets a bar, and a log gets a line now and then."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from planespotter.transforms.metrics import listening

    console = Console()  # not standard error, which is muted while TensorFlow starts
    counts: Counter[str] = Counter()
    lock = Lock()
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Opening scenes", total=scenes)

        def listen(name: str, amount: int) -> None:
            with lock:
                counts[name] += amount
                if counts["scenes_surveyed"] < scenes or not counts["blocks_planned"]:
                    bar.update(task, completed=counts["scenes_surveyed"])
                elif name == "blocks_planned":
                    bar.reset(task, description="Searching blocks", total=counts[name])
                elif name == "blocks_searched":
                    bar.update(task, completed=counts[name])

        def log_lines() -> None:
            while not ended.wait(float(os.environ.get("PLANESPOTTER_PROGRESS_S", 20))):
                if counts:  # or the job runs elsewhere
                    say(
                        f"Opened {counts['scenes_surveyed']:,} of {counted(scenes, 'scene')}, "
                        "and searched "
                        f"{counts['blocks_searched']:,} of "
                        f"{counted(counts['blocks_planned'], 'block')}."
                    )

        ended = Event()
        if not console.is_terminal:
            Thread(target=log_lines, daemon=True).start()
        try:
            with listening(listen):
                yield
        finally:
            ended.set()
