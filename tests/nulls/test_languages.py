"""Placeholders and denials outside English and French. All names are invented."""

import pytest

from connectionlens.model.column import REAL_LABEL, NullStatus
from connectionlens.model.table import Table
from connectionlens.nulls import detect_table_nulls
from tests.nulls.test_statements import classify_text, get_unmasked_text
from tests.nulls.test_values import classify_value


@pytest.mark.parametrize(
    "value",
    [
        *(
            "Sin Datos",
            "NO CONSTA",
            "no especificado",
            "S/D",
            "Keine Angabe",
            "k. A.",
            "nicht bekannt",
            "Entfällt",
        ),
        *(
            "Não Informado",
            "NAO SE APLICA",
            "non disponibile",
            "Sconosciuto",
            "Niet van toepassing",
            "n.v.t.",
        ),
        *("Нет данных", "НЕ УКАЗАНО", "н/д", "Brak danych", "nie dotyczy", "Uppgift saknas", "Okänd"),
        *("Ikke oplyst", "Nema podataka", "neuvedené", "Bilinmiyor", "BİLGİ YOK", "未知", "暂无数据", "无"),
        *("غير معروف", "لا يوجد", "-0-", "-0- "),
    ],
)
def test_placeholder_is_null_in_each_language(value):
    assert classify_value(value).status is NullStatus.NULL


@pytest.mark.parametrize(
    "value",
    [
        "BD",
        "K.A.",
        "Sin",
        "Sem Dado Ltda",
        "Geen Data BV",
        "Nie Rongzhen",
        "Ben Sin",
        "无锡",
        "Нева",
        "-10",
        "0-0",
    ],
)
def test_name_that_resembles_foreign_placeholder_is_real(value):
    assert classify_value(value) == REAL_LABEL


@pytest.mark.parametrize("value", ["Nada", "Brak", "Nie"])
def test_foreign_placeholder_that_is_also_a_name_is_real_in_name_column(value):
    assert classify_value(value, "first_name", ["Orlane", "Ravi", "Tessaly"]).status is NullStatus.REAL


def build_register(missing_value):
    """Return a table in which every third name and birth date, and every remark, is `missing_value`."""
    letters = "abcdefghij"
    names = [f"Orlane {first.upper()}{second}sko" for first in letters for second in letters]
    return {
        "owner": [name if index % 3 else missing_value for index, name in enumerate(names)],
        "born": [f"19{index:02}-04-02" if index % 3 else missing_value for index in range(100)],
        "remark": [missing_value] * 100,
    }


@pytest.mark.parametrize("marker", ["ZZ9", "Ei tiedossa", "<#0>"])
def test_marker_shared_by_columns_of_different_kinds_is_null(marker):
    labels = detect_table_nulls(Table("register", build_register(marker)))
    assert {name: [*column_labels] for name, column_labels in labels.items()} == {
        key: [marker] for key in labels
    }
    assert all(column_labels[marker].status is NullStatus.NULL for column_labels in labels.values())


def test_frequent_name_in_two_name_columns_is_real():
    owners = build_register("3M Nominees")["owner"]
    assert detect_table_nulls(Table("register", {"owner": owners, "director": owners[::-1]})) == {
        "owner": {},
        "director": {},
    }


DENIALS = [
    "Herr Lee hat keine Verbindungen zu Acme.",
    "Frau Lee hat nie für Acme gearbeitet.",
    "Von Acme hat Dr. Lee keinerlei Zahlungen erhalten.",
    "Lee bestreitet jede Verbindung zu Acme.",
    "Die Autoren geben an, dass kein Interessenkonflikt besteht.",
    "Lee ist nicht an Acme beteiligt.",
    "El doctor Lee no tiene ningún vínculo con Acme.",
    "Lee nunca ha trabajado para Acme.",
    "Lee niega cualquier relación con Acme.",
    "Los autores declaran no tener conflictos de intereses.",
    "Ninguno de los autores ha recibido pagos de Acme.",
    "Il dottor Lee non ha alcun legame con Acme.",
    "Lee não tem qualquer vínculo com a Acme.",
    "Lee heeft geen banden met Acme.",
]
#: Each has a relation between Lee and Beta, and denies one with Acme.
MIXED = [
    "Lee berät Beta. Die übrigen Autoren haben keine Beziehungen zu Acme.",
    "Lee hat von Acme kein Geld erhalten, aber er berät Beta.",
    "Lee arbeitet für Beta und hat keine Verbindung zu Acme.",
    "Lee no tiene vínculos con Acme, pero asesora a Beta.",
    "Lee trabaja para Beta y nunca ha recibido dinero de Acme.",
    "Lee lavora per Beta ma non ha rapporti con Acme.",
]
DISCLOSURES = [
    "Lee erhielt Vortragshonorare von Beta.",
    "Lee ist nicht mehr für Beta tätig.",
    "Lee bestreitet nicht, für Beta gearbeitet zu haben.",
    "Lee ya no trabaja para Beta.",
    "Lee no solo asesora a Beta, también tiene acciones de Gamma.",
]


@pytest.mark.parametrize("column_name", ["CoiStatement", "body"])
class TestAnyField:
    @pytest.mark.parametrize("text", DENIALS)
    def test_denial_is_null(self, text, column_name):
        assert classify_text(text, column_name).status is NullStatus.NULL

    @pytest.mark.parametrize("text", MIXED)
    def test_only_denial_is_masked(self, text, column_name):
        unmasked_text = get_unmasked_text(text, column_name)
        assert [name in unmasked_text for name in ("Lee", "Beta", "Acme")] == [True, True, False]

    @pytest.mark.parametrize("text", DISCLOSURES)
    def test_disclosure_is_not_masked(self, text, column_name):
        assert get_unmasked_text(text, column_name) == text
