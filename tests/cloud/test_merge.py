import numpy as np
import pandas as pd
import pytest

from pcqa import PointCloud
from pcqa.cloud.merge import lexical_order, merge_duplicates


@pytest.mark.parametrize("unit", [1, 0.37], ids=["voxels", "floats"])
@pytest.mark.parametrize("truncate", [False, True])
def test_merging_equals_a_pandas_group_by(unit, truncate):
    rng = np.random.default_rng(0)
    points = rng.integers(-6, 6, (3000, 3)) * unit
    cloud = PointCloud(points, rng.integers(0, 256, (3000, 3)), rng.normal(size=(3000, 3)))
    groups = pd.DataFrame(np.hstack([points, cloud.colors, cloud.normals])).groupby([0, 1, 2])

    merged = merge_duplicates(cloud, truncate_colors=truncate)

    np.testing.assert_array_equal(merged.points, groups.first().index.to_frame())
    np.testing.assert_array_equal(merged.normals, groups[[6, 7, 8]].first())
    means = groups[[3, 4, 5]].sum() / groups[[3, 4, 5]].count()
    np.testing.assert_array_equal(merged.colors, np.floor(means + (0 if truncate else 0.5)))


@pytest.mark.parametrize("values", [3, 200, 100_000], ids=["long ties", "mixed", "few ties"])
def test_lexical_order_equals_lexsort(values):
    rows = np.random.default_rng(0).integers([values, 3, 3, 3], size=(4000, 4)) / 7
    np.testing.assert_array_equal(rows[lexical_order(rows)], rows[np.lexsort(rows.T[::-1])])
