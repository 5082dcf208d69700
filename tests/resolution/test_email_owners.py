import pytest


@pytest.fixture
def load_message(lens, tmp_path):
    def load(sender, recipient):
        path = tmp_path / f"{len(list(tmp_path.glob('*.eml')))}.eml"
        path.write_text(f"From: {sender}\nTo: {recipient}\nMessage-ID: <{path.stem}@mail.example>\n\n1\n")
        lens.load(path, jobs=1)

    return load


def is_connected(lens, left, right):
    return bool(lens.connect(left, right).answers)


def test_display_name_and_address_are_one_person_in_any_order(lens, load_message):
    load_message('"Tolvane, Ines" <it7@norvex.example>', "Pavel Dorn <pd@altamir.example>")
    load_message("Ines Tolvane <ines@home.example>", "Ida Quarmby <iq@orvane.example>")
    load_message("it7@norvex.example", "Tom Ferrow <tf@orvane.example>")
    (profile,) = lens.show("Ines Tolvane").entities
    assert (profile.type, profile.name) == ("person", "Ines Tolvane")
    assert is_connected(lens, "Ines Tolvane", "Tom Ferrow")
    assert lens.show("it7@norvex.example").entities[0].id == profile.id


def test_address_that_spells_name_belongs_to_that_person(lens, load_message):
    load_message("Ines Tolvane <ines@home.example>", "pd@altamir.example")
    load_message("ida.quarmby@orvane.example", "ines.tolvane@norvex.example")
    assert lens.show("ines.tolvane@norvex.example").entities[0].name == "Ines Tolvane"
    assert is_connected(lens, "Ida Quarmby", "Ines Tolvane")


@pytest.mark.parametrize("address", ["shares-noreply@relay.example", "dse@relay.example"])
def test_relay_address_connects_nobody(lens, load_message, address):
    load_message(f"Ines Tolvane <{address}>", "Pavel Dorn <pd@altamir.example>")
    load_message(f"Ida Quarmby <{address}>", "tf@orvane.example")
    assert is_connected(lens, "Ines Tolvane", "Pavel Dorn")
    assert not is_connected(lens, "Ines Tolvane", "Ida Quarmby")


def test_compatible_uncommon_names_in_one_domain_are_one_person(lens, load_message):
    load_message("Jeff Tolvane <jtolvan@norvex.example>", "John Smith <js1@norvex.example>")
    load_message('"Tolvane, Jeffrey A." <j.a.t@norvex.example>', "John Smith <js2@norvex.example>")
    assert sorted(entity.name for entity in lens.entities(type="person"))[1:] == ["John Smith"] * 2
