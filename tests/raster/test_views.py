import numpy as np
import pytest
from affine import Affine

from planespotter.geo.plane import Plane
from planespotter.raster.views import NorthUp, View
from planespotter.training.synthetic.airport import GRID
from tests.kit.scenes import plan_of, write_scene


@pytest.mark.parametrize("gsd_m", [0.1, 0.5, 1.7, 5])
@pytest.mark.parametrize("driver", ["COG", "GTiff"])
def test_a_spot_is_drawn_where_it_lies_at_any_scale(driver, gsd_m, tmp_path):
    pixels = np.random.default_rng(0).integers(20, 30, (1500, 1100, 3), np.uint8)
    pixels[600:640, 300:340] = 240
    pixels[:100] = np.random.default_rng(0).integers(100, 200, (100, 1100, 3))
    plan = plan_of(
        write_scene(tmp_path / "a.tif", pixels, transform=GRID @ Affine.rotation(30), driver=driver)
    )
    spot, near = plan.raster.georeference.to_lonlat(np.array([[320.0, 620], [324, 618]]))
    frame = NorthUp(Plane(*near), 410, 390, gsd_m)
    bright = (View(plan.raster).draw(frame.grid)[..., 0].astype(float) - 30).clip(0)
    rows, columns = np.indices(bright.shape) + 0.5
    x, y = frame.to_pixels(spot[None])[0]
    bright *= np.hypot(columns - x, rows - y) < 30 / gsd_m
    found = [np.average(each, weights=bright) for each in (columns, rows)]
    assert found == pytest.approx([x, y], abs=0.3)
