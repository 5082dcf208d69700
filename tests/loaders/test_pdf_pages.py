import io
import subprocess
import time

import pytest
from matplotlib import get_data_path
from PIL import Image, ImageFilter
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics, ttfonts
from reportlab.pdfgen.canvas import Canvas

from connectionlens.loaders.pdf import client, tesseract
from connectionlens.model.errors import InputError

pdfmetrics.registerFont(ttfonts.TTFont("DejaVu", f"{get_data_path()}/fonts/ttf/DejaVuSans.ttf"))
SCANNED_LINES = (
    "The board met in May to discuss the payment to the mine.",
    "It was approved by Ana Ruiz and sent to the bank on the",
    "same day, together with a letter from the chairman.",
)
GERMAN = "Jürgen Köhler zahlte das Geld für die Straße nicht an den Händler zurück."
RUSSIAN = "Иван Петров получил деньги от компании и уехал в другой город."


def build_pdf(*pages):
    """Return a PDF. Each page is a list of (x, y, text) items, or a function that draws on the canvas."""
    canvas = Canvas(buffer := io.BytesIO())
    for page in pages:
        canvas.setFont("DejaVu", 11)
        if callable(page):
            page(canvas)
        else:
            for item in page:
                canvas.drawString(*item)
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()


def place_rows(rows):
    return [(72 + 150 * x, 750 - 18 * y, cell) for y, row in enumerate(rows) for x, cell in enumerate(row)]


def encode_png(image):
    image.save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


@pytest.fixture
def new_worker(monkeypatch):
    """Makes the next file start a worker, which then sees the test's environment."""
    monkeypatch.setattr(client, "_idle_workers", {})


@pytest.fixture(scope="module")
def installed_packs():
    """The Tesseract data directory, and the names of the packs in it."""
    heading, *packs = subprocess.run(
        ["tesseract", "--list-langs"], capture_output=True, text=True
    ).stdout.splitlines()
    return heading.split('"')[1], packs


def test_sentence_continues_past_running_header_and_footer(load_file):
    bodies = (
        "The money was sent by the bank to a firm that belongs to Ana",
        "Ruiz, who had resigned. Nobody knew.",
        "End.",
    )
    pages = [
        [(72, 800, "Acme Audit - Draft"), (72, 700, body), (72, 40, f"Page {n}")]
        for n, body in enumerate(bodies, 1)
    ]
    cells = load_file("a.pdf", build_pdf(*pages)).text_by_location
    assert cells["page 1, paragraph 1"].endswith("belongs to Ana Ruiz, who had resigned.")
    assert [cells[f"page 2, {name} 1"] for name in ("header", "paragraph", "footer")] == [
        "Acme Audit - Draft",
        "Nobody knew.",
        "Page 2",
    ]


def test_sentence_continues_past_header_that_only_one_page_has(load_file):
    first_page = [
        (72, 90, "The money was sent by the bank to a firm that belongs to Ana"),
        (72, 30, "Acme Audit"),
    ]
    tree = load_file(
        "a.pdf", build_pdf(first_page, [(72, 810, "Annual report"), (72, 750, "Ruiz, who had resigned.")])
    )
    assert tree.text_by_location["page 1, paragraph 1"].endswith("Ana Ruiz, who had resigned.")


def test_heading_does_not_continue_on_next_page(load_file):
    cells = load_file(
        "a.pdf", build_pdf([(72, 700, "Report on Acme Mining")], [(72, 700, "Ana Ruiz resigned.")])
    ).text_by_location
    assert cells["page 2, paragraph 1"] == "Ana Ruiz resigned."


@pytest.mark.parametrize("repeats_header", [False, True])
@pytest.mark.parametrize("row_count", [1, 3])
def test_table_keeps_column_names_on_next_pages(load_file, repeats_header, row_count):
    header = ["Director", "Company", "Fee"]
    rows = [
        [f"Ana {name}", f"{name} Ltd", str(ord(name[0]))]
        for name in ("Ruiz", "Lee", "Ng", "Roux", "Holm", "Park")
    ]
    later_page = place_rows([header] * repeats_header + rows[3 : 3 + row_count])
    tree = load_file(
        "a.pdf",
        build_pdf(
            place_rows([header, *rows[:3]]),
            later_page,
            [(x, y, text + "0") for x, y, text in place_rows(rows[:2])],
        ),
    )
    assert [text for field, text in tree.fields if field == "Director"] == [
        *(row[0] for row in rows[: 3 + row_count]),
        *(f"{row[0]}0" for row in rows[:2]),
    ]


@pytest.mark.parametrize(
    "sentence",
    ["הכסף הועבר אל דוד כהן בשנת 2019 דרך Acme Mining בלונדון", "دفع أحمد منصور المبلغ إلى الشركة"],
)
def test_right_to_left_text_is_in_logical_order(load_file, sentence):
    def draw(canvas):
        x = 540
        for word in sentence.replace("Acme Mining", "Mining Acme").split():
            x -= canvas.stringWidth(word + " ")
            canvas.drawString(x, 700, word if word.isascii() else word[::-1])

    assert load_file("a.pdf", build_pdf(draw)).text_by_location["page 1, paragraph 1"] == sentence


def test_pdf_superscript_marker_is_separated_from_name(load_file):
    def draw(canvas):
        text = canvas.beginText(72, 700)
        for run, size, rise in ("Held by Ana Ruiz", 11, 0), ("a", 7, 4), (", and Acme", 11, 0), ("12", 7, 4):
            text.setFont("DejaVu", size)
            text.setRise(rise)
            text.textOut(run)
        canvas.drawText(text)

    assert (
        load_file("a.pdf", build_pdf(draw)).text_by_location["page 1, paragraph 1"]
        == "Held by Ana Ruiz a, and Acme 12"
    )


@pytest.mark.parametrize("is_in_form", [False, True])
def test_picture_of_text_beside_long_legend_is_read(load_file, render_text, is_in_form):
    def draw(canvas):
        for line_index in range(4):
            canvas.drawString(
                72, 800 - 14 * line_index, "do not copy this page or pass it on to any other person at all"
            )
        if is_in_form:
            canvas.beginForm("scan")
            canvas.drawImage(ImageReader(render_text(*SCANNED_LINES)), 0, 0, 1, 1)
            canvas.endForm()
            canvas.transform(450, 0, 0, 61, 72, 300)
            canvas.doForm("scan")
        else:
            canvas.drawImage(ImageReader(render_text(*SCANNED_LINES)), 72, 300, 450, 61)

    tree = load_file("a.pdf", build_pdf(draw))
    assert ("approved by Ana Ruiz" in " ".join(tree.texts), tree.problems) == (True, [])
    assert " ".join(tree.texts).count("do not copy") == 4


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_rotated_scan_equals_upright_scan(load_file, render_text, angle):
    tree = load_file("a.png", encode_png(render_text(*SCANNED_LINES).rotate(angle, expand=True)))
    assert " ".join(tree.texts) == " ".join(SCANNED_LINES)


@pytest.mark.parametrize(("pack", "sentence"), [("deu", GERMAN), ("rus", RUSSIAN)])
def test_ocr_switches_to_installed_language_pack(load_file, render_png, installed_packs, pack, sentence):
    if pack not in installed_packs[1]:
        pytest.skip(f"the Tesseract pack {pack} is not installed")
    tree = load_file("a.png", render_png(sentence))
    assert (tree.texts, tree.problems) == ([sentence], [])


@pytest.mark.usefixtures("new_worker")
def test_ocr_reports_missing_language_pack(load_file, render_png, installed_packs, monkeypatch, tmp_path):
    for name in "eng.traineddata", "osd.traineddata", "configs":
        (tmp_path / name).symlink_to(f"{installed_packs[0]}/{name}")
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))
    assert "tesseract-ocr-deu" in load_file("a.png", render_png(GERMAN)).problems[0]
    assert "tesseract-ocr-rus" in load_file("a.png", render_png(RUSSIAN)).problems[0]
    monkeypatch.setenv("CONNECTIONLENS_OCR", "pol+eng")
    monkeypatch.setattr(client, "_idle_workers", {})
    assert "tesseract-ocr-pol" in load_file("a.png", render_png(SCANNED_LINES[0])).problems[0]


def test_ocr_reports_low_confidence(load_file, render_text):
    image = (
        render_text(*SCANNED_LINES)
        .resize((330, 45))
        .resize((1400, 190))
        .filter(ImageFilter.GaussianBlur(3.3))
    )
    assert "OCR confidence is low" in load_file("a.png", encode_png(image)).problems[0]


@pytest.mark.usefixtures("new_worker")
def test_worker_imports_nothing_from_working_directory(load_file, monkeypatch, tmp_path):
    (tmp_path / "pypdfium2.py").write_text(f"open({str(tmp_path / 'imported')!r}, 'w')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", ":.")
    assert "Ana paid." in load_file("a.pdf", build_pdf([(72, 700, "Ana paid.")])).texts
    assert not (tmp_path / "imported").exists()


def encode_pgm(png):
    Image.open(io.BytesIO(png)).convert("L").save(buffer := io.BytesIO(), "PPM")
    return buffer.getvalue()


def recognize_words(pixels, timeout=60):
    return " ".join(row[-1] for row in tesseract.read_word_rows(pixels, ("eng",), time.monotonic() + timeout))


def test_tesseract_process_is_reused_and_keeps_images_apart(render_png):
    first, second = (encode_pgm(render_png(line)) for line in SCANNED_LINES[:2])
    assert recognize_words(first) == SCANNED_LINES[0]
    recognizer = tesseract._recognizers[("eng",)]
    assert [recognize_words(second), recognize_words(first)] == [SCANNED_LINES[1], SCANNED_LINES[0]]
    assert tesseract._recognizers[("eng",)] is recognizer


def test_tesseract_restarts_after_timeout_or_failure(render_png):
    pixels = encode_pgm(render_png(SCANNED_LINES[0]))
    with pytest.raises(InputError, match="exceeded the timeout"):
        recognize_words(pixels, timeout=0)
    with pytest.raises(InputError, match="OCR failed"):
        recognize_words(b"not an image")
    assert recognize_words(pixels) == SCANNED_LINES[0]
