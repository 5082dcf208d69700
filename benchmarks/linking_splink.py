"""Baseline for `benchmarks.linking`: Splink, configured after its example for historical_50k."""

import csv
import sys
from collections import defaultdict
from itertools import combinations

import splink.comparison_library as compare
from splink import DuckDBAPI, Linker, SettingsCreator, block_on

BLOCKING_KEYS = [
    ("substr(first_name,1,3)", "substr(surname,1,4)"),
    ("surname", "dob"),
    ("first_name", "dob"),
    ("postcode_fake", "first_name"),
    ("postcode_fake", "surname"),
    ("dob", "birth_place"),
    ("substr(postcode_fake,1,3)", "dob"),
    ("substr(postcode_fake,1,3)", "first_name"),
    ("substr(postcode_fake,1,3)", "surname"),
    ("substr(first_name,1,2)", "substr(surname,1,2)", "substr(dob,1,4)"),
]


def main(path: str) -> None:
    database = DuckDBAPI()
    rows = database.duckdb_con.read_csv(path, all_varchar=True).to_arrow_table()
    settings = SettingsCreator(
        link_type="dedupe_only",
        unique_id_column_name="id",
        blocking_rules_to_generate_predictions=[block_on(*keys) for keys in BLOCKING_KEYS],
        comparisons=[
            compare.ForenameSurnameComparison(
                "first_name", "surname", forename_surname_concat_col_name="first_and_surname"
            ),
            compare.DateOfBirthComparison("dob", input_is_string=True),
            compare.PostcodeComparison("postcode_fake"),
            compare.ExactMatch("birth_place").configure(term_frequency_adjustments=True),
            compare.ExactMatch("occupation").configure(term_frequency_adjustments=True),
        ],
    )
    linker = Linker(database.register(rows), settings)
    deterministic_rules = [
        block_on("first_name", "surname", "dob"),
        block_on("substr(first_name,1,2)", "surname", "substr(postcode_fake,1,2)"),
        block_on("dob", "postcode_fake"),
    ]
    linker.training.estimate_probability_two_random_records_match(deterministic_rules, recall=0.6)
    linker.training.estimate_u_using_random_sampling(max_pairs=5e6, seed=0)
    for keys in (("first_name", "surname"), ("dob",)):
        linker.training.estimate_parameters_using_expectation_maximisation(
            block_on(*keys), estimate_without_term_frequencies=True
        )
    clustered = linker.clustering.cluster_pairwise_predictions_at_threshold(linker.inference.predict(), 0.95)
    members = defaultdict(list)
    for cluster, row in clustered.as_duckdbpyrelation().select("cluster_id, id").fetchall():
        members[cluster].append(row)
    writer = csv.writer(sys.stdout)
    writer.writerow(("left", "right"))
    for group in members.values():
        writer.writerows(combinations(group, 2))


if __name__ == "__main__":
    main(sys.argv[1])
