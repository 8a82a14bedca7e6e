"""The Flex Template's entry point. Its launcher can pass only --name=value."""

import argparse

from planespotter.cli.main import main

parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("--input", required=True)
parser.add_argument("--report")
known, rest = parser.parse_known_args()
main(["detect", known.input, *["--report"] * (known.report == "true"), *rest])
