"""Mail through the default load, with the real model."""

import pytest

import connectionlens

FOOTER = "Scanned by Vexguard Systems Ltd<https://vexguard.example/safe-mail>"
#: By file name: the sender, the recipient, the body and further header lines.
MESSAGES = {
    "footer1": (
        "Irene Maddern <im@a.example>",
        "Oscar Tolland <ot@b.example>",
        f"The sale is off.\n\n{FOOTER}",
    ),
    "footer2": ("Basil Hartop <bh@c.example>", "x1@d.example", f"We meet at noon.\n\n{FOOTER}"),
    "relay1": ("Clara Winslade <share-noreply@e.example>", "Felix Ormerod <fo@f.example>", "Here is a file."),
    "relay2": ("Edgar Pennick <share-noreply@e.example>", "x2@g.example", "Here is a picture."),
    "denial": (
        "x3@h.example",
        "x4@i.example",
        "As agreed.\n\n> Dr Simon Kettlewell has no\n> ties to Halvard Pharma.",
    ),
    "wrapped": (
        "x5@j.example",
        "x6@k.example",
        "Yes.\n\n> On Monday the committee decided that the money will be paid to Northgate\n> Shipping Ltd in Malta.",
    ),
    "signature": (
        "x7@l.example",
        "x8@m.example",
        "Done.\n\nRegards,\nNora Fenwick\nHead of Treasury\nAldous Partners Ltd\nLeeds",
    ),
    "lease": (
        '"Thackray, Miriam" <mt@n.example>',
        '"Lockyer, Adrian" <al@o.example>',
        "The lease is signed.",
    ),
    "bare": ("mt@n.example", "Hugh Braddock <hb@p.example>", "Call me."),
    "question": (
        "Petra Lindgren <pl@q.example>",
        "x9@r.example",
        "Who signed?",
        "Message-ID: <k7f3a9@q.example>",
    ),
    "answer": ("Marco Bellini <mb@s.example>", "x10@t.example", "Nobody.", "In-Reply-To: <k7f3a9@q.example>"),
}


def write_message(directory, name):
    sender, recipient, body, *headers = MESSAGES[name]
    lines = [
        f"From: {sender}",
        f"To: {recipient}",
        "Subject: Note",
        "Date: Tue, 4 Mar 2025 10:00:00 +0000",
        *headers,
    ]
    (path := directory / f"{name}.eml").write_text("\n".join([*lines, "", body, ""]))
    return path


@pytest.fixture(scope="module")
def graph(new_address, tmp_path_factory):
    directory = tmp_path_factory.mktemp("mail")
    for name in MESSAGES:
        write_message(directory, name)
    (directory / "register.csv").write_text(
        "director,company\nMiriam Thackray,Oakhurst Ltd\nAdrian Lockyer,Pinewell Ltd\n"
    )
    with connectionlens.open(new_address()) as lens:
        assert lens.load(directory).complete
        yield lens


@pytest.mark.parametrize(
    "names",
    [
        ("Irene Maddern", "Oscar Tolland"),
        ("Clara Winslade", "Felix Ormerod"),
        ("Oakhurst Ltd", "Pinewell Ltd"),
        ("Miriam Thackray", "Hugh Braddock"),
        ("Petra Lindgren", "Marco Bellini"),
    ],
    ids=["correspondents", "relayed", "surname first", "bare address", "thread"],
)
def test_correspondents_are_connected(graph, names):
    assert graph.connect(*names).answers


@pytest.mark.parametrize(
    "names",
    [
        ("Irene Maddern", "Basil Hartop"),
        ("Clara Winslade", "Edgar Pennick"),
        ("Simon Kettlewell", "Halvard Pharma"),
    ],
    ids=["footer", "relay address", "quoted denial"],
)
def test_strangers_are_not_connected(graph, names):
    assert not graph.connect(*names).answers


def test_names_are_whole_in_quoted_text_and_signature(graph):
    names = {entity.name for entity in graph.entities()}
    assert names >= {"Northgate Shipping Ltd", "Aldous Partners Ltd", "Nora Fenwick"}
    assert "Tue" not in names


def test_footer_status_follows_loads_and_removals(lens, tmp_path):
    def list_footers():
        return [null.value for null in lens.nulls() if "footer" in null.reason]

    lens.load(write_message(tmp_path, "footer1"), entities=False)
    assert list_footers() == []
    lens.load(second := write_message(tmp_path, "footer2"), entities=False)
    assert list_footers() == [FOOTER]
    lens.remove(second)
    assert list_footers() == []
