import base64
from email.message import EmailMessage

import pytest
from compressed_rtf import compress
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.formats_containers import build_compound_file, build_msg_storage
from connectionlens.loaders.mail.mailboxes import parse_mailboxes
from connectionlens.text.line_breaks import find_hard_breaks


def build_eml(body, content_type="text/plain; charset=utf-8", **headers):
    headers = {"From": "Ana Ruiz <ar@one.example>", "Subject": "Note", "Content-Type": content_type} | headers
    return "".join(f"{name.replace('_', '-')}: {text}\n" for name, text in headers.items()) + f"\n{body}\n"


def get_bodies_by_author(tree):
    """Return (author's name, paragraph) pairs."""
    authors = {
        tree.nodes[node.parent].parent: node.text for node in tree.nodes if node.field.path == "From/name"
    }
    return [(authors.get(node.parent), node.text) for node in tree.nodes if node.field.path == "body"]


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        (
            '"Ruiz, Ana" <ar@a.example>, tl@b.example (Tom Lee)',
            [("Ruiz, Ana", "ar@a.example"), ("Tom Lee", "tl@b.example")],
        ),
        (
            "Ruiz, Ana </O=ACME/CN=ARUIZ>, Lee Jr., Tom <t@b.example>",
            [("Ruiz, Ana", ""), ("Lee Jr., Tom", "t@b.example")],
        ),
        (
            "Ruiz, Ana; 'Tom Lee (E-mail)'; jr@c.example",
            [("Ruiz, Ana", ""), ("Tom Lee", ""), ("", "jr@c.example")],
        ),
        ("Ana Ruiz/Sales/Acme@ACME, Tom Lee - Head of Tax", [("Ana Ruiz", ""), ("Tom Lee", "")]),
        ("Board: a@a.example, b@a.example;", [("", "a@a.example"), ("", "b@a.example")]),
        ("undisclosed-recipients:;", [("", "")]),
        ("'Ana Ruiz' via Tax List <tax@lists.example>", [("Ana Ruiz", "")]),
        ("ana.ruiz [mailto:ana.ruiz@a.example]", [("", "ana.ruiz@a.example")]),
    ],
)
def test_parse_mailboxes_separates_names_and_addresses(header, expected):
    assert [mailbox[1:] for mailbox in parse_mailboxes(header, requires_address=False)] == expected


def test_exchange_display_names_are_paired_with_addresses(load_file):
    headers = {"From": "ar@a.example", "X_From": "Ruiz, Ana", "To": "tom.lee@a.example, jean.roux@a.example"}
    cells = load_file(
        "a.eml", build_eml("Hi", **headers, X_To="Roux, Jean </O=A/CN=JR>, Zoe Ng, Tom Lee")
    ).text_by_location
    assert cells["message, From, name"] == "Ruiz, Ana"
    assert [cells[f"message, To {position}, name"] for position in (1, 2, 3)] == [
        "Tom Lee",
        "Roux, Jean",
        "Zoe Ng",
    ]


@pytest.mark.parametrize(
    "quotation",
    [
        "On Tue, 4 Mar 2025 at 10:00, Tom Lee <t@b.example> wrote:\n> Who paid?",
        "On Tue, Mar 4, 2025 at 10:00 AM Tom Lee <tom.lee.accounts@b.example>\nwrote:\n\n> Who paid?",
        "Le 4 mars 2025 à 10:00, Tom Lee <t@b.example> a écrit :\n> Who paid?",
        "> On 4 Mar 2025, at 10:00, Tom Lee <t@b.example> wrote:\n>\n> Who paid?",
        "On Tuesday, March 4, 2025, 10:00:05 AM GMT+1, Tom Lee <t@b.example> wrote:\n\nWho paid?",
        "Am 04.03.2025 um 10:00 schrieb Tom Lee:\n> Who paid?",
        "-----Original Message-----\nFrom: Tom Lee\nSent: Tuesday\nTo: Ruiz, Ana\nSubject: Fees\n\nWho paid?",
        "________\nVon: Tom Lee <t@b.example>\nGesendet: Dienstag\nAn: Ana Ruiz\nBetreff: Fees\n\nWho paid?",
        "Begin forwarded message:\n\n> From: Tom Lee <t@b.example>\n> Subject: Fees\n>\n> Who paid?",
        "Tom Lee@ACME\n03/04/2001 10:00 AM\nTo: Ana Ruiz/Acme@ACME\ncc:\nSubject: Fees\n\nWho paid?",
    ],
)
def test_quoted_text_belongs_to_its_author(load_file, quotation):
    pairs = get_bodies_by_author(load_file("a.eml", build_eml(f"Acme did.\n\n{quotation}")))
    assert pairs == [("Ana Ruiz", "Acme did."), ("Tom Lee", "Who paid?")]


@pytest.mark.parametrize(
    "quotation",
    [
        "<div>On 4 Mar 2025 10:00, Tom Lee &lt;t@b.example&gt; wrote:<br></div><blockquote><p>Who paid?</blockquote>",
        "<hr><p><b>From:</b> Tom Lee<br><b>Sent:</b> Tuesday<br><b>Subject:</b> Fees</p><p>Who paid?</p>",
    ],
)
def test_quoted_html_belongs_to_its_author(load_file, quotation):
    pairs = get_bodies_by_author(
        load_file("a.eml", build_eml(f"<div>Acme did.</div>{quotation}", "text/html"))
    )
    assert pairs == [("Ana Ruiz", "Acme did."), ("Tom Lee", "Who paid?")]


def test_interleaved_reply_keeps_authors_and_original_line_numbers(load_file):
    tree = load_file(
        "a.eml",
        build_eml("Tom Lee wrote:\n> Jo Park wrote:\n>> Why?\n> Who\n> paid?\n\nAcme.\n\n> When?\nIn May."),
    )
    assert sorted(get_bodies_by_author(tree)) == [
        ("Ana Ruiz", "Acme."),
        ("Ana Ruiz", "In May."),
        ("Jo Park", "Why?"),
        ("Tom Lee", "When?"),
        ("Tom Lee", "Who\npaid?"),
    ]
    assert tree.text_by_location["message, quoted message 1, body, line 4"] == "Who\npaid?"


def test_itinerary_is_not_a_quoted_message(load_file):
    body = "From: Paris\nTo: Lyon\nDate: 4 March"
    assert get_bodies_by_author(load_file("a.eml", build_eml(body))) == [("Ana Ruiz", body)]


@given(
    st.lists(
        st.sampled_from(["", "> ", ">> ", "Tom Lee wrote:", "From: Tom Lee", "Subject: ", "To: ", "-----"]),
        max_size=12,
    )
)
def test_quote_detection_keeps_every_word(load_file, prefixes):
    lines = [
        prefix if prefix.endswith((":", "-")) else f"{prefix} w{index}x"
        for index, prefix in enumerate(prefixes)
    ]
    stored = " ".join(load_file("a.eml", build_eml("\n".join(lines))).texts)
    assert [line for line in lines if line.endswith("x") and line.split()[-1] not in stored] == []


@pytest.mark.parametrize(
    ("delsp", "expected"), [("yes", "See the shareholders list."), ("no", "See the share holders list.")]
)
def test_flowed_text_is_unwrapped(load_file, delsp, expected):
    tree = load_file(
        "a.eml", build_eml("> See the share \n> holders list.", f"text/plain; format=flowed; delsp={delsp}")
    )
    assert tree.text_by_location["message, quoted message 1, body, line 1"] == expected


def test_html_body_keeps_tables_and_links(load_file):
    body = '<p>See <a href="https://a.example/">this</a></p><table><tr><th>Firm<th>Fee<tr><td>Acme<td>12</table><p>Bye'
    cells = load_file("a.eml", build_eml(body, "text/html")).text_by_location
    assert cells["message, body, paragraph 1, link"] == "https://a.example/"
    assert (cells["message, body, paragraph 2, row 2, column Firm"], cells["message, body, paragraph 3"]) == (
        "Acme",
        "Bye",
    )


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("iso-8859-8-i", "iso8859-8", "דוד כהן"),
        ("gb2312", "gbk", "王喆"),
        ("ks_c_5601-1987", "cp949", "김똠방"),
        ("shift_jis", "cp932", "髙橋"),
        ("iso-8859-1", "cp1252", "L’Œuvre"),
        ("windows-874", "cp874", "สมชาย"),
        ("utf-7", "utf-7", "Zoé"),
        ("utf-16le", "utf-16-le", "Ana Ruiz"),
        ("iso-2022-jp", "iso2022-jp", "山田"),
    ],
)
def test_charset_label_is_resolved_as_browsers_do(load_file, label, codec, text):
    encoded = base64.b64encode(text.encode(codec)).decode()
    eml = build_eml(
        encoded,
        f"text/plain; charset={label}",
        Subject=f"=?{label}?B?{encoded}?=",
        Content_Transfer_Encoding="base64",
    )
    tree = load_file("a.eml", eml)
    assert (
        tree.text_by_location["message, Subject"],
        tree.text_by_location["message, body, line 1"],
        tree.problems,
    ) == (text, text, [])


def test_undecodable_subject_is_reported(load_file):
    assert (
        "not valid cp932" in load_file("a.eml", build_eml("Hi", Subject="=?shift_jis?Q?a=81?=")).problems[0]
    )


def test_base64_attached_message_is_decoded(load_file):
    inner = base64.encodebytes(build_eml("Tom owns Acme.").encode()).decode()
    body = f"--b\nContent-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n{inner}--b--"
    tree = load_file("a.eml", build_eml(body, "multipart/mixed; boundary=b"))
    assert tree.text_by_location["message, attached message 1, body, line 1"] == "Tom owns Acme."


@pytest.mark.parametrize("disposition", ["attachment", "inline"])
def test_small_picture_with_content_id_is_read(load_file, render_png, disposition):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "a@a.example", "Receipt"
    mail.add_attachment(render_png("Wire it to Tom Lee."), "image", "png", cid="<1>", disposition=disposition)
    assert "Wire it to Tom Lee." in load_file("a.eml", mail.as_bytes()).texts


def test_encrypted_message_is_reported(load_file):
    assert (
        "encrypted"
        in load_file(
            "a.eml", build_eml("AAAA", "application/pkcs7-mime; smime-type=enveloped-data")
        ).problems[0]
    )


def test_msg_reads_recipients_rtf_body_and_embedded_message(load_file):
    embedded = build_msg_storage(
        {0x0037: "Earlier", 0x1009: compress(rb"{\rtf1\ansi Zo\'e9 knew.}")}, header_size=24
    )
    storage = build_msg_storage(
        {
            0x0037: "Fees",
            0x0C1A: "Ruiz, Ana",
            0x0C1F: "/O=ACME/CN=AR",
            0x5D01: "ar@a.example",
            0x1000: "Paid.",
        },
        recipients=[{0x0C15: 2, 0x3001: "Tom Lee", 0x3003: "tl@b.example"}],
        attachments=[{0x3707: "a.txt", 0x3701: b"In cash."}, {0x3701: embedded}],
    )
    assert (
        load_file("a.msg", build_compound_file(storage)).text_by_location.items()
        >= {
            "message, From, name": "Ruiz, Ana",
            "message, From, address": "ar@a.example",
            "message, Cc": "Tom Lee <tl@b.example>",
            "message, body, line 1": "Paid.",
            "message, attachment 1, line 1": "In cash.",
            "message, attached message 2, body, line 1": "Zoé knew.",
        }.items()
    )


@pytest.mark.parametrize(
    ("text", "break_count"),
    [
        ("Best regards,\nAna Ruiz\nHead of Tax\nAcme Mining Ltd\nana@a.example", 4),
        (
            "The board approved a payment to Ana\nRuiz, and it was sent on to Acme\nMining.",
            0,
        ),
        ("Dr Tom Lee has no\nties to Acme.", 0),
    ],
)
def test_find_hard_breaks_separates_signature_from_wrapped_prose(text, break_count):
    assert [text[offset] for offset in find_hard_breaks(text)] == ["\n"] * break_count
