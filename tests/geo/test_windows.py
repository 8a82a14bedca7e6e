import numpy as np
import shapely
from hypothesis import given
from hypothesis import strategies as st

from planespotter.geo import windows
from planespotter.geo.windows import Rect

sides = st.integers(1, 3000) | st.integers(1, 60_000)


def assert_cover_once(cores, area):
    inside = [core.within(area) for core in cores]
    assert all(core.width and core.height for core in inside)
    assert sum(core.width * core.height for core in inside) == area.width * area.height
    assert shapely.union_all([shapely.box(*core) for core in inside]).equals(shapely.box(*area))


def assert_share_no_neighbourhood(cores):
    """Each core's first pixel is in another neighbourhood than those above it and to its left."""
    starts = np.array(cores)[:, :2]
    assert not (starts % windows.BLOCK_GRID_PX).any()
    for axis, step in enumerate(np.eye(2)):
        inner = starts[starts[:, axis] > 0]
        assert (windows.neighbourhoods(inner) != windows.neighbourhoods(inner - step)).all()


@given(
    st.integers(0, 500),
    st.integers(1, 700),
    st.integers(1, 700),
    st.integers(128, 4096),
)
def test_tiles_cover_once_in_one_shape_on_the_grid(start, width, height, tile_px):
    left = start * windows.STRIDE_PX
    area = Rect(left, 0, left + width, height)
    cores = windows.plan_tiles(area, tile_px, 48)
    assert_cover_once(cores, area)
    assert len({(core.width, core.height) for core in cores}) == 1
    assert max(cores[0].width, cores[0].height) + 2 * 48 <= tile_px
    assert not (np.array(cores) % windows.STRIDE_PX).any()


@given(sides, sides, st.booleans())
def test_blocks_cover_once_on_the_grid_in_bounded_memory(width, height, striped):
    cores = windows.plan_blocks(width, height, striped)
    assert_cover_once(cores, Rect(0, 0, width, height))
    assert_share_no_neighbourhood(cores)
    assert max(core.width * core.height for core in cores) < (70e6 if striped else 32e6)


def test_a_striped_scene_is_read_in_whole_rows_and_a_lone_one_by_two_workers():
    assert {core.width for core in windows.plan_blocks(22_000, 22_000, striped=True)} == {22_000}
    assert [len(windows.plan_blocks(side, side, striped=False)) for side in (2560, 4096)] == [1, 2]


@given(
    st.lists(
        st.tuples(st.floats(0, 2400), st.floats(0, 2400), st.floats(1, 900)), min_size=1, max_size=4
    )
)
def test_narrowing_keeps_all_of_an_area_once(discs):
    core = Rect(0, 0, 2500, 2500)
    area = shapely.union_all([shapely.Point(x, y).buffer(radius) for x, y, radius in discs])
    parts = list(windows.narrow_to(core, area))
    covered = shapely.union_all([shapely.box(*part) for part in parts])
    assert covered.area == sum(part.width * part.height for part in parts)
    assert area.intersection(shapely.box(*core)).difference(covered).area < 1e-6
    assert_share_no_neighbourhood(parts)


def test_narrowing_skips_the_ground_between_two_places():
    area = shapely.MultiPoint([(500, 500), (2050, 2050)]).buffer(100)
    parts = list(windows.narrow_to(Rect(0, 0, 2500, 2500), area))
    assert parts == [Rect(256, 256, 768, 768), Rect(1792, 1792, 2304, 2304)]
