"""The command line that the benchmarks share."""

import argparse
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

Sections = Mapping[str, Callable[..., Iterator[str]]]


def parser_of(description: str | None, sections: Sections) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--work", type=Path, default=Path("build/scenes"))
    parser.add_argument("--only", nargs="+", choices=sections, default=list(sections))
    return parser


def run_sections(sections: Sections, options: argparse.Namespace, *arguments: object) -> None:
    options.work.mkdir(parents=True, exist_ok=True)
    for name in options.only:
        for line in sections[name](*arguments):
            print(line, flush=True)
