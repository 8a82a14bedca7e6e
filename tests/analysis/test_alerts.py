import json

import numpy as np
import pytest

from tests.kit.results import plane_at, scene, store
from tests.kit.scenes import command
from tests.kit.seasons import catches, false_alert_nights, simulate


def fleet(count, kind="narrow_body", y=0, size=38):
    return [
        plane_at(45 * (x % 20) - 440, y + 45 * (x // 20), size, kind=kind) for x in range(count)
    ]


def alerts(out, *views):
    store(
        out,
        *(
            scene(f"{day}.tif", aircraft, day, **facts)
            for day, (aircraft, facts) in enumerate(views, 1)
        ),
    )
    assert command("alerts", out).exit_code == 0
    listed = json.loads((out / "alerts.json").read_text())
    return {(each["kind"], each["direction"], each["count"], each["usual"]) for each in listed}


HISTORY = [(fleet(count), {}) for count in (20, 21, 19, 20, 20)]
EAST = {"ground": (0, -500, 500, 500)}


@pytest.mark.parametrize(
    ("latest", "facts", "expected"),
    [
        (fleet(22), {}, set()),
        (fleet(40), {}, {(None, "rise", 40, 20), ("narrow_body", "rise", 40, 20)}),
        (fleet(10), {}, {(None, "fall", 10, 20), ("narrow_body", "fall", 10, 20)}),
        (fleet(20) + fleet(3, "fighter", 200, 16), {}, {("fighter", "rise", 3, 0)}),
        (fleet(20)[10:], EAST, set()),
        (
            [each for each in fleet(80) if each["lon"] > -177.38132],
            EAST,
            {(None, "rise", 40, 20), ("narrow_body", "rise", 40, 20)},
        ),
        (fleet(4, None), {"smallest_m": 40.0}, set()),
        (fleet(20, None), {}, set()),
        (fleet(20) + fleet(20, y=600), {"ground": (-900, -900, 900, 900)}, set()),
    ],
    ids=[
        "usual",
        "surge",
        "emptying",
        "new kind",
        "half seen",
        "surge half seen",
        "coarse",
        "no kinds",
        "wider",
    ],
)
def test_the_latest_view_is_held_against_its_like(tmp_path, latest, facts, expected):
    assert alerts(tmp_path, *HISTORY, (latest, facts)) == expected


def test_four_earlier_views_are_too_few_and_an_earlier_surge_hides_nothing(tmp_path):
    assert alerts(tmp_path / "short", *HISTORY[:4], (fleet(60), {})) == set()
    assert (None, "rise", 40, 20) in alerts(
        tmp_path, *HISTORY[:3], (fleet(60), {}), *HISTORY[3:], (fleet(40), {})
    )


def test_simulated_seasons_raise_few_false_alerts_and_miss_few_real_ones():
    rng = np.random.default_rng(0)
    nights = [
        each
        for usual in (5, 20, 20, 60) * 2
        for each in false_alert_nights(simulate(rng, usual, 120))
    ]
    assert np.mean(nights) <= 0.01
    for factor, direction in ((0.5, "fall"), (2, "rise")):
        assert (
            np.mean([catches(simulate(rng, 20, 60, factor), direction) for _ in range(40)]) >= 0.9
        )
