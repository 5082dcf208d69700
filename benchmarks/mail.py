"""Whether `connect` finds the message between a sender and a recipient who are asked for by name.

    python -m benchmarks.mail [--db GRAPH] [--seed N] [--headers-only]

The pairs come from the X-From and X-To headers of the Enron sample, parsed here independently of the loader.
"""

import argparse
import email
import gzip
import random
import re
import tempfile
from collections import defaultdict
from pathlib import Path

import connectionlens
from benchmarks.measure import DATA, print_table

_CORPUS = DATA / "mail/enron.mbox.gz"
_PAIR_COUNT = 100
_HEADERS_ONLY_RULES = '[[field]]\npath = ["body", "Subject"]\nholds = "skip"\n'
_WORD = r"[A-Z][a-z]+(?:[A-Z][a-z]+)?"
#: `Surname, Given I.` or `Given I. Surname`, at the start of a mailbox.
_NAME = re.compile(
    rf'(?:^|>, )"?(?:({_WORD}), ({_WORD})(?: [A-Z]\.?)?|({_WORD})(?: [A-Z]\.?)? ({_WORD}))"?\s*(?=<|$)'
)


def parse_names(header: object) -> list[str]:
    matches = _NAME.findall(" ".join(str(header or "").split()))
    return [f"{given or first} {surname or last}" for surname, given, first, last in matches]


def list_messages_by_pair() -> dict[tuple[str, str], set[int]]:
    """Return, for each (sender, recipient), the numbers of the messages from the one to the other."""
    numbers = defaultdict(set)
    contents = re.split(rb"(?m)^From MAILER-DAEMON .*\n", gzip.decompress(_CORPUS.read_bytes()))[1:]
    for number, message in enumerate(map(email.message_from_bytes, contents), 1):
        for sender in parse_names(message["X-From"])[:1]:
            for recipient in parse_names(message["X-To"]) + parse_names(message["X-cc"]):
                if sender != recipient:
                    numbers[sender, recipient].add(number)
    return numbers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--db", help="A graph to reuse.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--headers-only", action="store_true", help="Skip NER in bodies and subjects.")
    options = parser.parse_args()
    numbers_by_pair = list_messages_by_pair()
    pairs = random.Random(options.seed).sample(sorted(numbers_by_pair), _PAIR_COUNT)
    correct_count = 0
    with (
        tempfile.TemporaryDirectory() as directory,
        connectionlens.open(options.db or Path(directory) / "graph") as lens,
    ):
        rules_path = Path(directory) / "rules.toml"
        rules_path.write_text(_HEADERS_ONLY_RULES)
        lens.load(_CORPUS, rules=rules_path if options.headers_only else None)
        for sender, recipient in pairs:
            try:
                answers = lens.connect(sender, recipient, k=1).answers
            except connectionlens.LensError as error:
                print(sender, "/", recipient, "/", error)
                continue
            locations = [node.location for answer in answers for node in answer.nodes if node.location]
            cited = {
                int(match[1]) for location in locations if (match := re.match(r"message (\d+)", location))
            }
            expected = numbers_by_pair[sender, recipient] | numbers_by_pair.get((recipient, sender), set())
            if cited and cited <= expected:
                correct_count += 1
            else:
                print(sender, "/", recipient, "/", locations, "/ expected", sorted(expected)[:5])
    print_table("Top answers", ["Pairs", "A message between them"], [(len(pairs), correct_count)])


if __name__ == "__main__":
    main()
