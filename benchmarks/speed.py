"""Time planespotter, its peers and plain decoding on the same archives and cores."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path

from benchmarks import archives
from benchmarks.measure import COMMAND, Cost, measure

PEERS = Path(__file__).with_name("peers")
NO_NETWORK = ("unshare", "--map-root-user", "--net")  # the peers report their use to their makers
Runner = Callable[[Sequence[Path]], Cost]


def detect(scenes: Sequence[Path], *options: object) -> Cost:
    with tempfile.TemporaryDirectory() as out:
        return measure(*COMMAND, "detect", *scenes, "-o", out, *options)


def decode(scenes: Sequence[Path]) -> Cost:
    return measure(sys.executable, PEERS / "decode.py", *scenes)


def contenders(python: Path, network: Path) -> dict[str, Runner]:
    def peer(script: str, *words: object) -> Runner:
        return lambda scenes: measure(python, PEERS / script, *words, *scenes, prefix=NO_NETWORK)

    int8 = network.with_stem(f"{network.stem}-int8")
    return {
        "planespotter": detect,
        "quick": lambda scenes: detect(scenes, "--quick"),
        "decode": decode,
        "tuned": peer("tuned_yolo.py", network, 1),
        "tuned-int8": peer("tuned_yolo.py", int8, 1),
        "tuned-int8-1m": peer("tuned_yolo.py", int8, 2),
        "sahi": peer("sahi_yolo.py"),
    }


def install_peers(environment: Path) -> Path:
    python = environment / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run(
            [python, "-m", "pip", "install", "-q", "-r", PEERS / "requirements.txt"], check=True
        )
    return python


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--work", type=Path, default=Path("build"))
    parser.add_argument("--gigapixels", type=float, default=2)
    parser.add_argument("--kinds", nargs="+", choices=archives.KINDS, default=archives.KINDS)
    parser.add_argument("--layouts", nargs="+", choices=archives.LAYOUTS, default=archives.LAYOUTS)
    parser.add_argument("--skip", nargs="+", default=[], help="contenders to leave out")
    options = parser.parse_args()

    runners = contenders(
        install_peers(options.work / "peers"), options.work / "peers" / "yolo26n-obb.xml"
    )
    runners = {name: run for name, run in runners.items() if name not in options.skip}
    tiny = archives.tiny_scene(options.work / "scenes")
    # The first run fills the caches and exports the peer's network; the second is the start-up.
    start_up = {name: [run([tiny]) for _ in range(2)][-1] for name, run in runners.items()}
    for name, cost in start_up.items():
        print(f"start-up of {name}: {cost}")
    print(
        "| Archive | Contender | Scenes | Wall s | CPU s | Peak MB | km2/s | CPU ms/MP | Slower "
        "by | Decodes |"
    )
    for layout, kind in product(options.layouts, options.kinds):
        scene = archives.scene(options.shared, options.work / "scenes", kind, layout)
        whole, sample = archives.archive(scene, options.gigapixels), archives.sample(scene)
        rows = {}
        for name, run in runners.items():
            if name == "sahi" and layout != archives.LAYOUTS[0]:
                continue  # it takes minutes a scene, and the layout hardly matters to it
            archive = whole if name in ("planespotter", "quick", "decode") else sample
            cost = run(scenes := archive.scenes)
            km2_per_s = len(scenes) * archive.km2 / (cost.wall_s - start_up[name].wall_s)
            cpu_ms = (cost.cpu_s - start_up[name].cpu_s) * 1000 / (len(scenes) * archive.megapixels)
            rows[name] = len(scenes), cost, km2_per_s, cpu_ms
        for name, (count, cost, km2_per_s, cpu_ms) in rows.items():
            print(
                f"| {kind}, {layout} | {name} | {count} | {cost.wall_s:.1f} | {cost.cpu_s:.1f} | "
                f"{cost.peak_mb:.0f} "
                f"| {km2_per_s:.2f} | {cpu_ms:.1f} | {rows['planespotter'][2] / km2_per_s:.1f}x | "
                f"{cpu_ms / rows['decode'][3]:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
