import pytest

from howhard.data.splits import same_subset, split_of


@pytest.mark.parametrize(
    ("name", "split"),
    [("Valid", "val"), ("validation", "val"), ("val2017", "val"), ("Training", "train"), ("trains", None)],
)
def test_spellings(name, split):
    assert split_of(name) == split


def test_a_year_is_kept_apart_only_if_it_is_asked_for():
    assert [same_subset(wanted, "val2017") for wanted in ("valid", "VAL2017", "val2014")] == [True, True, False]
