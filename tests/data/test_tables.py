import numpy as np
import pandas as pd
import pytest

import sightword as sw
from sightword.data.batches import read_batches
from sightword.data.preprocessing import Preprocessing

TEXTS = list("000011112222")
PIXELS = [f"pixel{i}" for i in range(36)]
# Each layout: its header, and a row from the row number, the label and the pixels.
LAYOUTS = {
    "label first": (["label", *PIXELS], lambda i, y, x: [y, *x]),
    "label last": ([*PIXELS, " Class"], lambda i, y, x: [*x, y]),
    "oddly named label": ([*PIXELS, "digit"], lambda i, y, x: [*x, y]),
    "bare, first": (None, lambda i, y, x: [y, *x]),
    "bare, last": (None, lambda i, y, x: [*x, y]),
    "pandas": (["", *range(36), "label"], lambda i, y, x: [i, *x, y]),
    "pandas, unnamed": (range(37), lambda i, y, x: [*x, y]),
    "R": (["y", *PIXELS], lambda i, y, x: [i + 1, y, *x]),
    "id": (["ID", "target", *PIXELS], lambda i, y, x: [99 - i, y, *x]),
    "bare index": (None, lambda i, y, x: [i, y, *x]),
    "file names": (["file", "label", *PIXELS], lambda i, y, x: [f"{i}.png", y, *x]),
    "sorted headings": (
        ["label", *sorted(PIXELS)],
        lambda i, y, x: [y, *x[sorted(range(36), key=str)]],
    ),
    "trailing separator": (["label", *PIXELS, ""], lambda i, y, x: [y, *x, ""]),
    "floats": (None, lambda i, y, x: [f"{v:.18e}" for v in (y, *x / 255)]),
}


def rows_of(layout, images, labels):
    header, row = LAYOUTS[layout]
    rows = [row(i, y, x.ravel()) for i, (y, x) in enumerate(zip(labels, images, strict=True))]
    return [list(header), *rows] if header else rows


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("name", "separator"), [("d.csv", ","), ("d.CSV.gz", ";"), ("d.tsv", "\t")]
)
def test_layouts(tmp_path, save, read, grey, labels, layout, name, separator):
    got = read(save.table(tmp_path / name, rows_of(layout, grey, labels), separator))
    assert np.array_equal(got.pixels, grey) and got.labels == TEXTS
    unlabelled = list(read_batches(tmp_path / name, got.data.preprocessing))
    assert np.array_equal(unlabelled[0].images[:, 0], grey)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip(),
        lambda text: text.replace("\n", "\n\n" + "," * 36 + "\n"),
        lambda text: "Scans of March\n\n" + text,
        lambda text: "sep=;\n" + text.replace(",", ";"),
        lambda text: text.replace(",", " , "),
        lambda text: text.replace(",", " "),
        lambda text: text.replace(",", ";").replace(";0", ";0,0"),
        lambda text: "".join('"' + line.replace(",", '","') + '"\n' for line in text.split()),
        lambda text: "# " + text,
        lambda text: text.replace("\n", "\nname" + ",level" * 36 + "\n", 1),
        lambda text: text + text.splitlines()[0],
    ],
)
def test_as_people_save_it(tmp_path, save, read, grey, labels, change):
    path = save.table(tmp_path / "d.csv", rows_of("label first", grey, labels))
    path.write_text(change(path.read_text()), encoding="utf-8", newline="")
    got = read(path)
    assert np.array_equal(got.pixels, grey) and got.labels == TEXTS


def test_text_labels_without_a_header(tmp_path, save, read, grey):
    names = ["NA", "None", "sea lion"] * 4
    assert read(save.table(tmp_path / "d.csv", rows_of("bare, last", grey, names))).labels == names


@pytest.mark.parametrize("layout", ["bare, first", "bare, last"])
def test_real_digits_sorted_by_class(tmp_path, save, read, layout):
    from sklearn.datasets import load_digits

    digits = load_digits()
    order = np.argsort(digits.target, kind="stable")
    path = save.table(
        tmp_path / "d.csv", rows_of(layout, digits.images[order], digits.target[order])
    )
    got = read(path)
    assert np.array_equal(got.pixels, digits.images[order])
    assert got.labels == list(digits.target[order].astype(str))


def test_an_ambiguous_label_column_asks(tmp_path, save, read, refusal, grey, labels):
    grey[:, -1, -1] = [0, 1] * 6
    path = save.table(tmp_path / "d.csv", rows_of("bare, first", grey, labels))
    assert refusal(path) == (
        "d.csv: the labels could be in the first column or the last; choose with"
        " --label-column first or --label-column last"
    )
    assert read(path, label_column="first").labels == read(path, label_column="1").labels == TEXTS
    assert read(path, label_column="last").labels == ["0", "1"] * 6
    assert "--label-column kind names no column" in refusal(path, label_column="kind")


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("header", [False, True])
def test_no_labels(tmp_path, refusal, grey, index, header):
    pd.DataFrame(grey.reshape(12, -1)).to_csv(tmp_path / "d.csv", index=index, header=header)
    assert refusal(tmp_path / "d.csv").startswith("d.csv: no column holds labels")
    (batch,) = read_batches(tmp_path / "d.csv", Preprocessing(height=6, width=6))
    assert np.array_equal(batch.images[:, 0], grey)


def test_rows_that_are_not_square(tmp_path, save, read, refusal, colour):
    names = list("abc") * 4
    path = save.table(tmp_path / "d.csv", rows_of("bare, first", colour[:, :5], names))
    assert "rows of 120 values are not square images" in refusal(path)
    assert np.array_equal(read(path, shape="5x8x3").pixels, colour[:, :5])


def test_a_folder_with_a_train_and_a_test_file(tmp_path, save, read, grey, labels):
    save.table(tmp_path / "my_train.csv", rows_of("label first", grey[1::2], labels[1::2]))
    save.table(tmp_path / "my_test.csv", rows_of("label last", grey[::2], labels[::2]))
    assert np.array_equal(read(tmp_path).data.test.images[:, 0], grey[::2])


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        (9, "NaN", "d.csv, line 6, column 10: the pixel is NaN"),
        (9, "", "d.csv, line 6, column 10: the pixel is missing"),
        (9, "1O", "d.csv, line 6, column 10: the pixel '1O' is not a number"),
        (9, '"1,234"', "d.csv, line 6, column 10: the pixel '1,234' is not a number"),
        (9, "1,2", "d.csv, line 6: the row has 38 cells where the table has 37 columns"),
        (0, " ", "d.csv, line 6: the label is empty"),
        (0, "NA", "d.csv, line 6: the label is missing (NA)"),
        (0, "#DIV/0!", "d.csv, line 6: the label is missing (#DIV/0!)"),
    ],
)
def test_bad_cells(tmp_path, save, refusal, grey, labels, column, cell, message):
    rows = rows_of("label first", grey, labels)
    rows[5][column] = cell
    assert refusal(save.table(tmp_path / "d.csv", rows)) == message


def test_files_that_are_not_tables_of_images(tmp_path, save, refusal, grey, labels):
    path = save.table(tmp_path / "d.csv.gz", rows_of("label first", grey, labels))
    path.write_bytes(path.read_bytes()[:-30])
    assert refusal(path).startswith("d.csv.gz: the archive is truncated")
    path.write_text("label,pixel0\n", encoding="utf-16")
    assert refusal(path) == "d.csv.gz: the file is not UTF-8 text; save it as CSV UTF-8"
    path.write_text("label,pixel0\n")
    assert refusal(path).startswith("d.csv.gz: no row holds pixel values or the path of a picture")


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (["path", "label"], lambda i, y: [f"images/{i}.png", y]),
        (["Species", "File name"], lambda i, y: [y, f"images\\{i}.png"]),
        (None, lambda i, y: [f"{i}.png", y]),
        (None, lambda i, y: [i, f"images/{i}.png", y]),
        (["", "file", "class", "weight"], lambda i, y: [i, f"images/{i}.png", y, 1.5]),
    ],
)
def test_paths_and_labels(tmp_path, save, read, grey, labels, header, row):
    save.pictures(tmp_path, grey, ["images"] * 12)
    rows = [header] * bool(header) + [row(i, y) for i, y in enumerate(labels)]
    got = read(save.table(tmp_path / "d.csv", rows, ";"))
    assert np.array_equal(got.pixels, grey) and got.labels == TEXTS


def test_paths_with_parts_and_groups(tmp_path, save, refusal, grey, labels):
    save.pictures(tmp_path, grey, ["p"] * 12)
    rows = [[f"p/{i}.png", y, i // 2, "Train" if i % 4 else "Test"] for i, y in enumerate(labels)]
    path = save.table(tmp_path / "d.csv", [["file", "kind", "patient", "split"], *rows])
    assert refusal(path) == (
        "d.csv: any of 'kind', 'patient' could hold the labels; choose with --label-column"
    )
    with pytest.warns(match="training and test images share 3 groups"):
        data = sw.load_data(path, groups="Patient")
    assert np.array_equal(data.test.images[:, 0], grey[::4])
    (tmp_path / "p/7.png").unlink()
    assert refusal(path, label_column="kind") == "p/7.png: No such file or directory"


@pytest.mark.parametrize("form", ["{}", '"[{}]"'])
def test_pixels_in_one_cell(tmp_path, save, read, refusal, grey, labels, form):
    cells = [form.format((", " if "[" in form else " ").join(map(str, x.ravel()))) for x in grey]
    parts = ["Training", "Training", "PublicTest", "PrivateTest"] * 3
    rows = [["emotion", "pixels", "Usage"], *zip(labels, cells, parts, strict=True)]
    got = read(save.table(tmp_path / "d.csv", rows))
    assert np.array_equal(got.pixels, grey) and (got.labels, len(got.data.test)) == (TEXTS, 6)
    rows[3] = 0, "1 2 3", "Training"
    assert refusal(save.table(tmp_path / "d.csv", rows)) == (
        "d.csv, line 4: the cell holds 3 pixels, and the first holds 36"
    )


@pytest.mark.parametrize(
    ("name", "summary"), [("Total", np.sum), ("Summe", np.sum), ("", np.sum), ("Average:", np.mean)]
)
def test_a_row_of_totals_is_left_out(tmp_path, save, read, grey, labels, name, summary):
    rows = [*rows_of("label first", grey, labels), [name, *summary(grey, axis=0).ravel()]]
    got = read(save.table(tmp_path / "d.csv", rows))
    assert np.array_equal(got.pixels, grey) and "left out line 14, a row of totals" in got.notes


def test_a_class_may_be_called_total(tmp_path, save, read, grey):
    names = ["partial", "total"] * 6
    assert read(save.table(tmp_path / "d.csv", rows_of("label first", grey, names))).labels == names


def test_emnist_is_turned_upright(tmp_path, save, read, grey, labels):
    stored = grey.transpose(0, 2, 1)
    save.idx(tmp_path / "emnist-digits-train-labels-idx1-ubyte", labels)
    for path in (
        save.idx(tmp_path / "emnist-digits-train-images-idx3-ubyte", stored),
        save.table(tmp_path / "emnist-digits.csv", rows_of("bare, first", stored, labels)),
    ):
        assert np.array_equal(read(path).pixels, grey) and "transposed" in read(path).notes
