import numpy as np
import pytest
from numpy.testing import assert_allclose

from mriseg.cluster.fuzzy.wording import format_range, name_levels, typical_range


@pytest.mark.parametrize(
    ("centres", "words"),
    [
        ([5], ["medium"]),
        ([9, 0], ["high", "low"]),
        ([9, 0, 5], ["high", "low", "medium"]),
        ([0, 9, 0.2], ["low", "high", "low"]),
        ([0, 0.4, 0.8, 1.2], ["low", "low", "high", "high"]),
        ([0, 3, 6, 9, 12], ["very low", "low", "medium", "high", "very high"]),
    ],
)
def test_words_follow_the_order_of_distinct_functions(on_one_feature, centres, words):
    assert name_levels(on_one_feature([centres], 1).with_shoulders(), 0) == words


@pytest.mark.parametrize(
    ("centres", "words"), [([0, 9], ["dark", "bright"]), ([0, 3, 6, 9], ["dark", "grey", "grey", "bright"])]
)
def test_a_scale_of_another_length_is_spread_over_the_levels(on_one_feature, centres, words):
    assert name_levels(on_one_feature([centres], 1), 0, [["dark", "grey", "bright"]]) == words


@pytest.mark.parametrize("vocabulary", [[], [[]], ["dark", "bright"]])
def test_a_vocabulary_without_scales_is_refused(on_one_feature, vocabulary):
    with pytest.raises(ValueError, match="list of scales"):
        name_levels(on_one_feature([[0, 9]], 1), 0, vocabulary)


def test_typical_range_ends_where_the_upper_truth_is_a_half(on_one_feature):
    memberships = on_one_feature([[0, 10], [1, 12]], [[1, 2], [3, 1]])
    for cluster, ends in enumerate(typical_range(memberships, 0)):
        assert ends[0] < ends[1]
        assert_allclose(np.exp(memberships.log_truth(ends, 0)[1][cluster]), 0.5)


@pytest.mark.parametrize(
    ("ends", "text"),
    [
        ((882.4, 1127.9), "880 to 1130"),
        ((-0.001, 0.348), "0.00 to 0.35"),
        ((4.52, 5.61), "4.5 to 5.6"),
        ((250.0, 250.0), "250 to 250"),
    ],
)
def test_ranges_are_rounded_to_suit_their_width(ends, text):
    assert format_range(*ends) == text
