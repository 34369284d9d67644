import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from lightgntk_core.data import scaling

POWERS = st.integers(-12, 12)


@given(st.lists(st.tuples(POWERS, POWERS, st.booleans()), min_size=1, max_size=4))
def test_scaled_columns_are_tame_and_restored_exactly(columns):
    noise = np.random.default_rng(0).normal(size=50)
    x = np.stack([shifted * 10.0**a + noise * 10.0**b for a, b, shifted in columns], 1)
    x = x.astype(np.float32)
    fitted, scaled = scaling.fit(x), x.copy()
    scaling.apply(scaled, fitted)
    restored, encoding = scaling.undo(torch.from_numpy(scaled), scaling.describe("given", fitted))
    assert np.array_equal(restored, x) and encoding == "given"
    assert np.sqrt(np.square(scaled).mean(0)).max() <= scaling.TAME


def test_years_are_shifted_and_tame_features_are_left_alone():
    years = np.arange(1990, 2030, dtype=np.float32)[:, None]
    assert scaling.fit(years) == {0: (2016, 16)}
    assert scaling.fit(np.eye(500, dtype=np.float32)) == {}
