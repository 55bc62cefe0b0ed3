"""Label tables and Pascal VOC files, as people save them."""

import pytest
from PIL import Image

from fieldglass import InputError
from fieldglass_training.masks.scenes import read_scenes
from fieldglass_training.retina.photos import read_graded

BOX = "<bndbox><xmin>4</xmin><ymin>1</ymin><xmax>16.5</xmax><ymax>14</ymax></bndbox>"


def voc(label="with_mask", width=40, height=30):
    size = f"<size><width>{width}</width><height>{height}</height></size>"
    return f"<annotation>{size}<object><name>{label}</name>{BOX}</object></annotation>"


def graded(folder, pictures, table):
    (folder / "pictures").mkdir(exist_ok=True)
    for name in pictures:
        (folder / "pictures" / f"{name}.png").touch()
    (folder / "labels.csv").write_text(table, newline="")
    return [(path.stem, grade) for path, grade in read_graded(folder)]


@pytest.mark.parametrize(
    "table",
    [
        "id_code,diagnosis\n007,2\n1e5,0",
        "\ufeffGrades\r\n\r\nLevel;Image;Eye\r\nModerate;007.PNG;1\r\n;;\r\n0,0;pictures/1e5.png;2\r\n",
        ".\\pictures\\007.png\t2\n1e5\t0",
    ],
)
def test_a_label_table_reads_however_it_was_saved(table, tmp_path):
    assert graded(tmp_path, ("007", "1e5"), table) == [("007", 2), ("1e5", 0)]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("id,grade\n7,2\n1e5,0", "line 2: 0 pictures are named '7'"),
        ("id,grade\n007,5", "line 2: '5' is no class"),
        ("id,grade\n007,2\n007,1", "another class further up"),
        ("id,left,right\n007,2,1", "which column"),
        ("left,right,grade\n007,1e5,1", "two columns"),
        ("", "no row"),
    ],
)
def test_a_label_tables_fault_is_named(table, words, tmp_path):
    with pytest.raises(InputError, match=words):
        graded(tmp_path, ("007", "1e5"), table)


def test_neither_a_rows_number_nor_a_grade_is_taken_for_a_numbered_picture(tmp_path):
    assert graded(tmp_path, "123", ",grade,id\n1,1,3\n2,1,1\n7,0,2") == [("3", 1), ("1", 1), ("2", 0)]


def test_an_accent_matches_however_it_is_stored(tmp_path):
    assert graded(tmp_path, ["Zoe\u0308"], "id,grade\nZo\u00eb,1") == [("Zoe\u0308", 1)]


def test_an_annotation_marks_the_nearest_picture_of_its_name_and_hidden_ones_are_left_out(tmp_path):
    for part, width in (("a", 40), ("b", 50), (".backup", 60)):
        (tmp_path / part / "images").mkdir(parents=True)
        Image.new("RGB", (width, 30)).save(tmp_path / part / "images/1.jpg")
        (tmp_path / part / "1.XML").write_text(voc(width=width))
    assert [scene.pixels.shape[1] for scene in read_scenes([tmp_path])] == [40, 50]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("<annotation", "not Pascal VOC"),
        ("<annotations><image/></annotations>", "not Pascal VOC"),
        (voc("hat"), "'hat' is no class"),
        (voc(width=30, height=40), "marks 30x40 px, but its picture shows as 40x30"),
    ],
    ids=["cut short", "another format", "unknown class", "turned since"],
)
def test_a_bad_annotation_is_named(text, words, tmp_path):
    Image.new("RGB", (40, 30)).save(tmp_path / "3.jpg")
    (tmp_path / "3.xml").write_text(text)
    with pytest.raises(InputError, match=f"3.xml.*{words}"):
        list(read_scenes([tmp_path]))
