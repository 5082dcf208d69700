import io
import shutil
from concurrent.futures import ThreadPoolExecutor

import pypdfium2
import pytest
import reportlab
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics, ttfonts
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

from connectionlens.loaders import limits
from connectionlens.loaders.pdf import client
from connectionlens.model.errors import InputError

pdfmetrics.registerFont(ttfonts.TTFont("Vera", f"{reportlab.__path__[0]}/fonts/Vera.ttf"))
needs_ocr = pytest.mark.skipif(not shutil.which("tesseract"), reason="Tesseract is not installed")
ROWS = [["Name", "Company", "Fee"], ["Ana Ruiz", "Acme Mining", "1200"], ["Tom Lee", "Borealis", "85"]]


def build_pdf(*pages, **options):
    """Return a PDF. Each page is a list of lines or a function that draws on the canvas."""
    out = io.BytesIO()
    canvas = Canvas(out, **options)
    for page in pages:
        canvas.setFont("Vera", 12)
        for number, line in enumerate([] if callable(page) else page):
            canvas.drawString(72, 750 - 14 * number, line)
        if callable(page):
            page(canvas)
        canvas.showPage()
    canvas.save()
    return out.getvalue()


def render_lines(*lines):
    return pypdfium2.PdfDocument(build_pdf(lines))[0].render(scale=2, crop=(40, 680, 200, 40)).to_pil()


def draw_scan(canvas):
    canvas.drawImage(ImageReader(render_lines("Ana Ruiz was paid by Borealis.")), 0, 300, 595, 200)


def get_page_texts(tree):
    return {location: text for location, text in tree.text_by_location.items() if location.startswith("page")}


def test_pdf_expands_ligatures_and_dehyphenates(load_file):
    first = [
        "Fees came from Pﬁzer and Astra-",
        "zeneca, said the report by Jean-",
        "Pierre Roux and by Dr Ana Maria",
        "Ruiz.",
    ]
    assert get_page_texts(load_file("a.pdf", build_pdf([*first, "", "Second."], ["Third."]))) == {
        "page 1, paragraph 1": "Fees came from Pfizer and Astrazeneca, said the report "
        "by Jean-Pierre Roux and by Dr Ana Maria Ruiz.",
        "page 1, paragraph 2": "Second.",
        "page 2, paragraph 1": "Third.",
    }


@pytest.mark.parametrize("across", [False, True])
def test_pdf_reads_two_columns_in_order(load_file, across):
    columns = [
        ["The board met in May and", "agreed to pay a fee to Ana", "for her work on the mine."],
        ["A second deal was made", "with the firm of Tom Lee", "in the same busy month."],
    ]

    def draw(canvas):
        for x, y in sorted(((x, y) for x in range(2) for y in range(3)), key=lambda place: place[across]):
            canvas.drawString(72 + 230 * x, 750 - 14 * y, columns[x][y])

    assert list(get_page_texts(load_file("a.pdf", build_pdf(draw))).values()) == [
        " ".join(lines) for lines in columns
    ]


@pytest.mark.parametrize("angle", [0, 90, 270])
def test_pdf_table_keeps_rows_at_any_angle(load_file, angle):
    def draw(canvas):
        canvas.translate(300, 400)
        canvas.rotate(angle)
        for y, row in enumerate(ROWS):
            for x, cell in enumerate(row):
                canvas.drawString(110 * x - 150, -18 * y, cell)

    cells = load_file("a.pdf", build_pdf(draw)).text_by_location
    assert [
        [cells[f"page 1, table 1, row {row}, column {name}"] for name in ROWS[0]] for row in (2, 3)
    ] == ROWS[1:]


@pytest.mark.parametrize("align", ["TOP", "MIDDLE", "BOTTOM"])
def test_pdf_table_handles_wrapped_and_empty_cells(load_file, align):
    rows = [
        *ROWS,
        ["Marie-Claire de la Tour", "Cyan Holdings of the Northern Isles", "7"],
        ["Zoe Ng", "", "9"],
    ]
    table = Table(
        [list(map(Paragraph, row)) for row in rows],
        colWidths=100,
        style=[("VALIGN", (0, 0), (-1, -1), align)],
    )
    out = io.BytesIO()
    SimpleDocTemplate(out).build(
        [Paragraph("Payments that were made in the year."), table, Paragraph("The end.")]
    )
    cells = load_file("a.pdf", out.getvalue()).text_by_location
    assert [
        [cells.get(f"page 1, table 1, row {row}, column {name}", "") for name in ROWS[0]]
        for row in range(2, 6)
    ] == rows[1:]
    assert cells["page 1, paragraph 2"] == "The end."


def test_pdf_reads_form_values_comments_and_links(load_file):
    def draw(canvas):
        canvas.drawString(72, 750, "Declaration")
        canvas.acroForm.textfield(name="Employer", value="Acme", x=72, y=700)
        canvas.textAnnotation("Ask Tom", Rect=(0, 0, 9, 9))
        canvas.linkURL("https://a.example/", (0, 0, 9, 9))

    assert {"Employer: Acme", "Ask Tom", "https://a.example/"} <= set(
        load_file("a.pdf", build_pdf(draw)).texts
    )


@needs_ocr
def test_ocr_reads_scanned_page_and_image(load_file):
    tree = load_file("a.pdf", build_pdf(["Cover."], draw_scan))
    assert (tree.text_by_location["page 2, paragraph 1"], tree.problems) == (
        "Ana Ruiz was paid by Borealis.",
        [],
    )
    out = io.BytesIO()
    render_lines("Tom Lee signed the contract.").save(out, "PNG")
    assert load_file("photo.dat", out.getvalue()).texts == ["Tom Lee signed the contract."]


def test_pdf_reports_unread_pages_without_tesseract(load_file, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(client, "_idle_workers", {})
    tree = load_file("a.pdf", build_pdf(["Cover."], draw_scan, ["(cid:12)(cid:7) (cid:3)"], []))
    assert [problem[:7] for problem in tree.problems] == ["page 2:", "page 3:", "page 4:"]
    with pytest.raises(InputError, match=r"page 1: .*apt install tesseract-ocr"):
        load_file("a.pdf", build_pdf(draw_scan))


def test_pdf_error_names_cause(load_file):
    for content, cause in (
        (build_pdf(["A"], encrypt="secret"), "password"),
        (build_pdf(["A"])[:200], "corrupt"),
    ):
        with pytest.raises(InputError, match=cause):
            load_file("a.pdf", content)


def test_pdf_timeout_does_not_affect_next_file(load_file, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(InputError, match="page 1: exceeded the timeout"):
        patch.setattr(client, "_idle_workers", {})
        patch.setattr(limits, "FILE_TIMEOUT_SECONDS", 0)
        load_file("a.pdf", build_pdf(["Slow."]))
    assert "Next." in load_file("a.pdf", build_pdf(["Next."])).texts


def test_pdf_loading_is_thread_safe(load_file, write_file):
    paths = [write_file("a.pdf", build_pdf([f"File {number}."])) for number in range(6)]
    with ThreadPoolExecutor(2) as pool:
        assert [tree.texts[0] for tree in pool.map(load_file, paths)] == [
            f"File {number}." for number in range(6)
        ]


def test_pdf_reads_inherited_form_values_and_file_annotations(load_file):
    objects = [
        "<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[4 0 R]>>"
        "/Names<</EmbeddedFiles<</Names[(a)<</Type/Filespec/F(gone.txt)>>]>>>>>>",
        "<</Type/Pages/Count 1/Kids[3 0 R]>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Annots[5 0 R 6 0 R]>>",
        "<</FT/Tx/T(Employer)/V(Acme)/Kids[5 0 R]>>",
        "<</Type/Annot/Subtype/Widget/Parent 4 0 R/Rect[0 0 9 9]>>",
        "<</Type/Annot/Subtype/FileAttachment/Rect[0 0 9 9]/FS<</Type/Filespec/F(note.txt)/EF<</F 7 0 R>>>>>>",
        "<</Length 8>>stream\nAna paid\nendstream",
    ]
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    tree = load_file("a.pdf", f"%PDF-1.7\n{body}trailer<</Root 1 0 R>>\n%%EOF")
    assert tree.texts == ["Employer: Acme", "note.txt", "Ana paid"]
    assert tree.problems[-1].startswith("attachment gone.txt")
