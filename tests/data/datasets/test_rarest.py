from howhard.data.datasets.rarest import rarest_labels


def test_images_are_counted_and_ties_go_by_name():
    held = [["person", "dog", "dog", "dog"], ["person"], ["fox", "cat"], [], None]
    assert rarest_labels(held) == ["dog", "person", "cat", None, None]
