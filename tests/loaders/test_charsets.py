import pytest

from connectionlens.loaders import read_table
from connectionlens.model.errors import InputError


def build_csv(names):
    return "id,name,city\n" + "".join(f"{index},{name}\n" for index, name in enumerate(names.split(";")))


FRENCH = "Hélène Béraud,Orléans;François Lévêque,Nîmes;Cécile Noël,Besançon"
GERMAN = "Jürgen Köhler,Köln;Bärbel Schröder,Düsseldorf;Günter Weiß,München"
POLISH = "Łukasz Wałęsa,Łódź;Małgorzata Śliwińska,Poznań;Grażyna Dąbek,Gdańsk"
RUSSIAN = "Иван Петров,Москва;Ольга Смирнова,Казань"


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", FRENCH),
        ("cp850", FRENCH),
        ("mac-roman", GERMAN),
        ("cp1250", POLISH),
        ("iso8859-2", POLISH),
        ("cp1251", RUSSIAN),
        ("koi8-r", RUSSIAN),
        ("cp866", RUSSIAN),
        ("cp1254", "Ayşe Yıldız,İzmir;Çağlar Doğan,Eskişehir"),
        ("cp1253", "Γιώργος Παπαδόπουλος,Αθήνα"),
        ("cp932", "山田太郎,東京都;株式会社サンプル,大阪府"),
        ("gb18030", "王伟,北京市;中国石油天然气集团公司,上海市"),
    ],
)
def test_legacy_encoding_is_detected_and_named(load_file, write_file, encoding, names):
    path = write_file("a.csv", build_csv(names).encode(encoding))
    tree = load_file(path)
    assert (tree.texts, tree.problems) == (load_file("a.csv", build_csv(names)).texts, [])
    assert names.encode(encoding).decode(tree.encoding) == names
    assert read_table(path).columns["name"] == [row.split(",")[0] for row in names.split(";")]


def test_sources_name_encoding_unless_utf8(lens, write_file):
    paths = [write_file("a.csv", build_csv(RUSSIAN).encode(encoding)) for encoding in ("cp1251", "utf-8")]
    lens.load(paths, entities=False)
    encodings = {source.source: source.encoding or "" for source in lens.sources()}
    assert encodings == {str(paths[0]): "cp1251", str(paths[1]): ""}


def test_concatenated_exports_drop_second_bom_and_header(write_file):
    path = write_file("a.csv", "\ufeffname,city\r\nAna Ruiz,Lyon\r\n\ufeffname,city\r\nTom Lee,Oslo\r\n")
    assert read_table(path).columns == {"name": ["Ana Ruiz", "Tom Lee"], "city": ["Lyon", "Oslo"]}


@pytest.mark.parametrize("actual_encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1251"])
def test_encoding_option_does_not_apply_to_unicode_files(load_file, actual_encoding):
    assert load_file("a.txt", "Иван".encode(actual_encoding), "cp1251").texts == ["Иван"]


def test_utf8_is_detected_when_sample_ends_inside_character(load_file):
    assert load_file("a.txt", "王" * 400_000).texts == ["王" * 400_000]


def test_encoding_option_does_not_make_binary_file_text(load_file):
    assert load_file("a.txt", "Ana Ruiz, of Acme".encode("utf-16-le"), "utf-16-le").texts == [
        "Ana Ruiz, of Acme"
    ]
    with pytest.raises(InputError, match="unsupported binary format"):
        load_file("a.mp4", bytes(range(256)), "cp1251")
