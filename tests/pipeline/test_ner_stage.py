import connectionlens
from connectionlens.storage import extractions
from connectionlens.storage.database import Database
from tests.helpers import write_files


def test_extract_again_replaces_a_former_default_and_keeps_a_chosen_model(new_address, tmp_path):
    address = new_address()
    files = {
        "en.txt": "The minister has received a gift from Pfizer.",
        "de.txt": "Die Ministerin hat von der Firma Talvex eine Spende erhalten und sie nicht gemeldet.",
    }
    with connectionlens.open(address) as lens:
        lens.load(write_files(tmp_path, files), models={"de": "none"})
        database = Database(address)
        extractions.record_model(database, "en", "dslim/bert-base-NER")
        lens.extract()
        assert extractions.get_models_by_language(database) == {"de": "none", "en": "dslim/bert-base-NER"}
        assert lens.extract(again=True).complete
        assert extractions.get_models_by_language(database) == {"de": "none", "en": "compact+bert"}
        assert [entity.name for entity in lens.entities()] == ["Pfizer"]
        database.close()
