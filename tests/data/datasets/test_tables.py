import pytest

from howhard import HowhardError, read_dataset
from howhard.data.datasets.dataset import CORNERS


def table(tree, text, name="t.csv", **files):
    return read_dataset(tree({name: text, "a.jpg": (100, 50)} | files) / name)


def test_roboflow_boxes_from_the_file_or_from_its_folder(tree):
    rows = [f"im{at}.jpg,100,100,cat,{10 * box},10,{10 * box + 9},50\n" for at in range(4) for box in range(at + 1)]
    files = {"train/_annotations.csv": "filename,width,height,class,xmin,ymin,xmax,ymax\n" + "".join(rows)}
    root = tree(files | {f"train/im{at}.jpg": (100, 100) for at in range(4)} | {"scores.csv": "image,score\nim0,1"})
    for dataset in (
        read_dataset(root),
        read_dataset(root / "train/_annotations.csv"),
        read_dataset(root, subset="train"),
    ):
        assert dataset.objects.group_by("image", maintain_order=True).len()["len"].to_list() == [1, 2, 3, 4]
        assert dataset.objects.select(CORNERS).row(0) == pytest.approx((0, 0.1, 0.09, 0.5))


@pytest.mark.parametrize(
    "text",
    [
        "image,cell_type,xmin,xmax,ymin,ymax\na.jpg,cat,10,50,10,30",
        "image;label;x1;y1;x2;y2\na.jpg;cat;0,1;0,2;0,5;0,6",
        "label_name,bbox_x,bbox_y,bbox_width,bbox_height,image_name,image_width,image_height\ncat,10,10,40,20,a.jpg,100,50",
        "file,class,x,y,width,height\na.jpg,cat,10,10,40,20",
        "file,class,x_center,y_center,w,h\na.jpg,cat,.3,.4,.4,.4",
        "file,class,x1,y1,x2,y2,x3,y3,x4,y4\na.jpg,cat,30,10,50,20,30,30,10,20",
        "a.jpg,10,10,50,30,cat\nempty.jpg,,,,,\n",
    ],
)
def test_box_tables(tree, text):
    ((label, *box),) = table(tree, text).objects.select("label", *CORNERS).rows()
    assert (label, box) == ("cat", pytest.approx([0.1, 0.2, 0.5, 0.6]))


def test_a_listed_box_is_read_only_if_one_order_is_possible(tree):
    header = 'image_id,width,height,bbox\na,100,50,"[10, 10, 40, 20]"\n'
    with pytest.raises(HowhardError, match="could be"):
        table(tree, header)
    dataset = table(tree, header + 'a,100,50,"[0, 0, 9, 9]"\na,100,50,"[60, 30, 9, 9]"\n')
    assert dataset.objects.select(CORNERS).row(0) == pytest.approx((0.1, 0.2, 0.5, 0.6))


def test_open_images_boxes(tree):
    header = "ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax,IsOccluded,IsTruncated,IsGroupOf\n"
    names = {
        "oidv6-class-descriptions.csv": '/m/01,"Cat, small"\n',
        "val-labels.csv": "ImageID,Source,LabelName\na,x,/m/01",
    }
    dataset = read_dataset(tree(names | {"val-bbox.csv": header + "a,xclick,/m/01,1,0.1,0.5,0.2,0.6,1,-1,0\n"}))
    row = dataset.objects.select("label", *CORNERS, "occluded", "truncated", "crowd", "confidence").row(0)
    assert (dataset.recognised, row) == ("Open Images CSV", ("Cat, small", 0.1, 0.2, 0.5, 0.6, True, None, False, None))


def test_open_images_labels_that_people_denied_are_absent(tree):
    dataset = table(tree, "ImageID,Source,LabelName,Confidence\nb,verification,/m/01,1\nb,verification,/m/02,0\n")
    assert (dataset.objects["label"].to_list(), dataset.absent.rows()) == (["/m/01"], [("b", "/m/02")])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("_classes.csv", "filename, cat, dog, Unlabeled\nim0.jpg, 1, 0, 0\nim1.jpg, 0, 1, 0\nim2.jpg, 0, 0, 1\n"),
        ("t.csv", "image,cat,dog,age\nim0.jpg,1.0,0.0,3\nim1.jpg,0.0,1.0,4\nim2.jpg,0.0,0.0,5\n"),
        ("t.csv", "image_id,cat,dog\nim0.jpg,1,-1\nim1.jpg,-1,1\nim2.jpg,-1,-1\n"),
    ],
)
def test_a_column_for_each_class(tree, name, text):
    dataset = table(tree, text, name)
    assert dataset.objects.select("image", "label").rows() == [("im0.jpg", "cat"), ("im1.jpg", "dog")]
    assert (len(dataset), dataset.classes) == (3, ("cat", "dog"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image,cat,dog\na,1,0\nb,0,1\nc,1,?\n", "line 4, column 'dog': '.' is neither 0 nor 1"),
        ("image,score\na.jpg,3.2\n", "has no 'label' column: it is a table with the columns image, score"),
        ("image,label,box_a,box_b\na.jpg,cat,1,2\n", "looks like a table of boxes. Give it a row for each box"),
        ("image,label,xmin,ymin,xmax,ymax\na.jpg,cat,1,2,,4\n", "line 2, column 'xmax': the cell is empty"),
        ("image,label,xmin,ymin,xmax,ymax\na.jpg,cat,1,2,900,4\n", "line 2: the box is far outside"),
    ],
)
def test_tables_that_are_refused(tree, text, message):
    with pytest.raises(HowhardError, match=message):
        table(tree, text)
