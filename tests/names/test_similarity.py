import random
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectionlens.names.index import NameIndex
from connectionlens.names.name_match import MIN_CANDIDATE_SCORE, MIN_EQUIVALENT_SCORE
from connectionlens.names.parser import clean_whitespace, parse_name
from connectionlens.names.query_index import QueryIndex
from connectionlens.names.similarity import compare_names
from connectionlens.names.token_similarity import AlignmentMode, analyze_token, compare_tokens
from connectionlens.text.normalization import tokenize

PERSON, ORGANIZATION = "person", "organization"

EQUIVALENT = [
    (PERSON, "Inès Varga", "VARGA, Ines"),
    (PERSON, "Dr. Ines Varga, MD", "Varga Ines"),
    (PERSON, "M. Jean-Pierre Tolvane", "TOLVANE Jean Pierre"),
    (PERSON, "Sean O’Quillan", "SEAN OQUILLAN, MR."),
    (PERSON, "TOLVANE RICHARD J.", "Richard J Tolvane"),
    (PERSON, "Ines Tol-\nvane", "Ines Tolvane"),
    (PERSON, "Ольга Толванова", "Olga Tolvanova"),
    (ORGANIZATION, "Norvex S.A.", "NORVEX Société Anonyme"),
    (ORGANIZATION, "The Hale & Dorn Co., Ltd.", "Hale and Dorn Limited"),
    (ORGANIZATION, "OOO Norvex", "Norvex LLC"),
    (ORGANIZATION, "Pﬁlter Univ.", "Pfilter University"),
    (ORGANIZATION, "Orvane Spine Design (OSD)", "Orvane Spine Design"),
]
SIMILAR = [
    (PERSON, "Sergey Tolvanov", "Сергей Викторович Толванов"),
    (PERSON, "Fedor Khrushchev", "Fyodor Sergeyevich Khruschov"),
    (PERSON, "KOVALEV Efim Grigorievich", "Yefim Grigoryevich Kovalyov"),
    (PERSON, "Jurij Tolvanoff", "Yuri Tolvanov"),
    (PERSON, "Mahmoud Karimi", "محمود كريمي"),
    (PERSON, "Guo Jian Hua", "Jianhua Guo"),
    (PERSON, "Jianhua Guo", "Guo Jian Hua"),
    (PERSON, "Tolvani Abd al Aziz", "Abdulaziz Tolvani"),
    (PERSON, "Abdulaziz Tolvani", "Tolvani Abd al Aziz"),
    (PERSON, "Imam TOLVANE", "TOLVANE, Imam"),
    (PERSON, "Kim Jong Ho", "김정호"),
    (PERSON, "Hsieh Tzu-ch'iang", "Xie Ziqiang"),
    (PERSON, "Ziqiang Xie", "Hsieh Tzu-ch'iang"),
    (PERSON, "Tuzimoto Sinzi", "Shinji Tsujimoto"),
    (PERSON, "Park Min-ho", "박민호"),
    (PERSON, "Yi Tong-su", "Lee Dong-su"),
    (PERSON, "Ramesh Tolvani", "रमेश तोलवानी"),
    (PERSON, "Samir al-Hakimi", "سمير الحكيمي"),
    (PERSON, "Alexandre Tolvanov", "Alexander Tolvanov"),
    (PERSON, "Paul Tolvane", "Paul Tolvane Jr"),
    (PERSON, "陈国华", "陳國華"),
    (ORGANIZATION, "ORVANE CHEMICAL WORKS JOINT STOCK COMP", "Orvane Chemical Works Joint Stock Company"),
    (ORGANIZATION, "Norvex Front", "Norvex Front/Halden Army"),
    (ORGANIZATION, "Norvex Fund II", "Norvex Fund 2"),
    (PERSON, "I. Varga", "Ines Varga"),
    (PERSON, "Bob Tolvane", "Robert Tolvnae"),
    (PERSON, "InesTolvane", "Ines Tolvane"),
    (ORGANIZATION, "Norvex", "Norvex-Altamir France"),
    (ORGANIZATION, "Norvex Group", "Norvex Inc"),
    (ORGANIZATION, "ORVANE ENGG & MGMT LTD", "Orvane Engineering and Management Limited"),
    (ORGANIZATION, "Orvane Chem Ind", "Orvane Chemical Industries"),
    (ORGANIZATION, "BHD", "Brant-Hale Dorn"),
    (ORGANIZATION, "GSK", "GlaxoSmithKline plc"),
]
DIFFERENT = [
    (PERSON, "Jean Tolvane", "Jeanne Tolvane"),
    (PERSON, "Ines Varga", "Pavel Varga"),
    (PERSON, "Varga", "Ines Varga"),
    (PERSON, "Omar bin Rashid Tolvani", "Rashid bin Omar Tolvani"),
    (PERSON, "Paul Tolvane Jr", "Paul Tolvane Sr"),
    (PERSON, "王伟", "王威"),
    (PERSON, "Xiaoling Zhang", "Xiaoming Jiang"),
    (ORGANIZATION, "Norvex France", "Norvex Italia"),
    (ORGANIZATION, "Norvex", "Norvex Children's Hospital"),
    (ORGANIZATION, "Talofi", "Telef"),
    (ORGANIZATION, "Management Company", "Norvex Management Company"),
]


@pytest.mark.parametrize(("entity_type", "left", "right"), EQUIVALENT)
def test_equivalent_names_have_equal_keys(entity_type, left, right):
    assert parse_name(entity_type, clean_whitespace(left)).key == parse_name(entity_type, right).key
    assert compare_names(left, right, entity_type).score >= MIN_EQUIVALENT_SCORE


@pytest.mark.parametrize(("entity_type", "left", "right"), SIMILAR)
def test_variants_are_candidates_with_reasons(entity_type, left, right):
    match = compare_names(left, right, entity_type)
    assert MIN_CANDIDATE_SCORE <= match.score < MIN_EQUIVALENT_SCORE
    assert match.reasons


@pytest.mark.parametrize(("entity_type", "left", "right"), DIFFERENT)
def test_different_names_are_not_candidates(entity_type, left, right):
    assert compare_names(left, right, entity_type).score < MIN_CANDIDATE_SCORE


def test_generation_suffix_before_surname_is_same_generation():
    assert compare_names("Aldo Junior TOLVANE DORN", "TOLVANE DORN, Aldo Junior", PERSON).score > 0.9


def test_index_finds_same_candidates_as_exhaustive_comparison():
    cases = EQUIVALENT + SIMILAR + DIFFERENT
    names = [(name, entity_type) for entity_type, _, name in cases]
    index = NameIndex.from_names(names)
    for _, query, _ in cases:
        expected = {name for name in names if compare_names(query, *name).score >= MIN_CANDIDATE_SCORE}
        actual = {names[at] for at, match in index.search(query) if not match.is_surname_only}
        assert actual == expected, query


def test_query_index_finds_exactly_the_queries_that_search_matches():
    rng = random.Random(0)
    cases = EQUIVALENT + SIMILAR + DIFFERENT

    def mutate_name(name):
        offset = rng.randrange(len(name))
        return name[:offset] + rng.choice(["", " ", "a", "kh"]) + name[offset + rng.randrange(3) :]

    queries = [name for _, *names in cases for name in names]
    queries += [*map(mutate_name, queries * 2), *(name.replace(" ", "", 1) for name in queries)]
    query_index = QueryIndex.from_names(queries)
    names = [(name, entity_type) for entity_type, *names in cases for name in names]
    rng.shuffle(names)
    for start in range(0, len(names), 8):
        index = NameIndex.from_names(names[start : start + 8])
        expected = {position for position, query in enumerate(queries) if index.search(query)}
        assert expected and query_index.find_matching_positions(queries, index) == expected


def test_matching_tokens_share_a_pairing_key():
    rng = random.Random(0)
    tokens = sorted(
        {token for _, *names in EQUIVALENT + SIMILAR for name in names for token in tokenize(name)}
    )

    def mutate_token(token):
        offset, insertion = (
            rng.randrange(len(token)),
            rng.choice(["", "a", "j", "y", "ch", "kh", "eo", "0", "1"]),
        )
        return token[:offset] + insertion + token[offset + rng.randrange(3) :] or token

    pairs = [(token, mutate_token(mutate_token(token))) for token in tokens * 30]
    pairs += [(token, token[1::-1] + token[2:]) for token in tokens]
    pairs += [
        (left, right) for _, *names in EQUIVALENT + SIMILAR for left, right in product(*map(tokenize, names))
    ]
    matching_pairs = [pair for pair in pairs if any(compare_tokens(*pair, mode) for mode in AlignmentMode)]
    assert len(matching_pairs) > 1000
    for left, right in matching_pairs:
        assert analyze_token(left).pairing_keys & analyze_token(right).pairing_keys, (left, right)


def test_surname_alone_is_weak_lead_but_given_name_and_typo_are_not():
    index = NameIndex.from_names(
        [("Patrick Orvaize", PERSON), ("Didier FISCHER", PERSON), ("Pfizer", ORGANIZATION)]
    )
    ((at, match),) = index.search("Orvaize")
    assert (at, match.is_surname_only, match.reasons) == (0, True, ("only the surname is given",))
    assert not index.search("Patrick")
    assert [(at, match.reasons) for at, match in index.search("Phizer")] == [
        (2, ("phizer is one letter from pfizer",))
    ]


@given(
    st.sampled_from([PERSON, ORGANIZATION, "location", "uri"]),
    *[st.text("AaMJdeébin .,-'()1王ьم\n", max_size=14)] * 2,
)
def test_score_is_in_unit_interval_for_any_text(entity_type, left, right):
    assert 0 <= compare_names(left, right, entity_type).score <= 1
    assert len(NameIndex.from_names([(right, entity_type)]).search(left)) <= 1
