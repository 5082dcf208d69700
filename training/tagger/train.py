"""Fine-tunes the teacher, labels the examples with it, and distils and exports the student."""

import argparse
import logging
from pathlib import Path
from typing import Any

import torch
from tokenizers import BertWordPieceTokenizer

from connectionlens.extraction.compact.subwords import (
    LABELS,
    MAX_SEQUENCE_LENGTH,
    MAX_SUBWORDS_PER_TOKEN,
    START_ID,
)
from connectionlens.extraction.compact.weights import EXIT_DEPTHS, load_weights
from training.tagger.dataset import (
    CASE_VARIANTS,
    UNKNOWN_LABEL,
    Dataset,
    Rows,
    SubwordTable,
    build_subword_arrays,
    encode_examples,
    pack_rows,
)
from training.tagger.examples import SOURCES, read_examples
from training.tagger.export import export_student
from training.tagger.models import TokenClassifier
from training.tagger.optimization import Schedule, TrainingSet, fit, predict

Tensor = Any

logger = logging.getLogger(__name__)
_VALIDATION_INTERVAL = 100
_ENGLISH_ROW_LENGTH = 256
_CALIBRATION_SEQUENCE_COUNT = 6000


class Distillation:
    """One run in `work_directory`, which holds `examples.jsonl.gz` and the pretrained checkpoints."""

    def __init__(self, work_directory: Path) -> None:
        self._directory = work_directory
        encoded_file = work_directory / "encoded.pt"
        if not encoded_file.exists():
            examples = read_examples(work_directory / "examples.jsonl.gz")
            sentencepiece_file = work_directory / "student" / "sentencepiece.bpe.model"
            dataset, vocabulary, table = encode_examples(examples, sentencepiece_file)
            torch.save(
                (tuple(dataset), "\t".join(vocabulary), tuple(table)), encoded_file.with_suffix(".tmp")
            )
            encoded_file.with_suffix(".tmp").replace(encoded_file)
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        fields, self._vocabulary, table_fields = torch.load(encoded_file, self._device, weights_only=True)
        self._dataset, self._table = Dataset(*fields), SubwordTable(*table_fields)
        sequence_ids = torch.arange(len(self._dataset.sources), device=self._device)
        self._is_validation = sequence_ids % _VALIDATION_INTERVAL == 0
        labels = self._dataset.labels
        self._known_labels = torch.nn.functional.one_hot(labels - UNKNOWN_LABEL, len(LABELS) + 1)[
            :, 1:
        ].float()
        logger.info("%d sequences, %d tokens", len(sequence_ids), len(labels))

    def compute_targets(self, schedule: Schedule) -> Tensor:
        """Return the student's target for each token: a mixture of its known label and the teachers' output."""
        targets_file = self._directory / "targets.pt"
        if not targets_file.exists():
            targets = (
                self._predict_targets(schedule)
                if schedule.step_count
                else self._blend_with_english(self._known_labels, "supervised_english_weight")
            )
            torch.save(targets.half(), targets_file.with_suffix(".tmp"))
            targets_file.with_suffix(".tmp").replace(targets_file)
        return torch.load(targets_file, self._device, weights_only=True).float()

    def _predict_targets(self, schedule: Schedule) -> Tensor:
        dataset = self._dataset
        teacher = self._load_model("teacher", None, MAX_SEQUENCE_LENGTH, dropout=0.1)
        repeats = self._get_repeats("teacher_repeats", self._known_labels)
        schemes = dataset.get_source_values("scheme")
        training_set = TrainingSet(dataset, self._table, self._known_labels, repeats, schemes)
        fit(teacher, training_set, schedule, self._directory / "teacher.pt")
        token_count = len(dataset.labels)
        targets = predict(teacher, self._pack_sequences(schemes >= 0), token_count, scheme=0)
        self._log_validation_f1("teacher against labels", targets, self._known_labels)
        return _blend_distributions(
            self._blend_with_english(targets, "english_weight"),
            self._known_labels,
            dataset.expand(dataset.get_source_values("label_weight")),
        )

    def _blend_with_english(self, targets: Tensor, weight_field: str) -> Tensor:
        weights = self._dataset.get_source_values(weight_field)
        return _blend_distributions(
            targets, self._predict_english(weights > 0), self._dataset.expand(weights)
        )

    def train_student(self, targets: Tensor, schedule: Schedule, options: argparse.Namespace) -> None:
        """Write `student.safetensors`."""
        student = self._load_model("student", EXIT_DEPTHS, MAX_SEQUENCE_LENGTH, options.student_dropout)
        if options.from_shipped:
            student.load_exported_weights(load_weights())
        student.freeze_layers(options.frozen_layers)
        repeats = self._get_repeats(
            "student_repeats" if options.teacher_steps else "supervised_repeats", targets
        )
        training_set = TrainingSet(self._dataset, self._table, targets, repeats, None)
        if self._device.type == "cuda":
            for layer in student.encoder.layers:
                layer.compile()
        fit(student, training_set, schedule, self._directory / "student.pt")
        torch.compiler.set_stance("force_eager")
        is_sampled = torch.rand_like(repeats) < _CALIBRATION_SEQUENCE_COUNT / len(repeats)
        export_student(student, self._pack_sequences(is_sampled), self._directory / "student.safetensors")
        for head, depth in enumerate(EXIT_DEPTHS):
            predicted = predict(student, self._pack_sequences(self._is_validation), len(targets), head=head)
            self._log_validation_f1(f"layer {depth} against targets", predicted, targets)
        self._log_validation_f1("student against labels", predicted, self._known_labels)

    def _get_repeats(self, field: str, targets: Tensor) -> Tensor:
        """Return each sequence's occurrences per epoch: none if it is held out or has no target."""
        has_target = self._dataset.sum_by_sequence(targets.sum(1)) > 0
        return self._dataset.get_source_values(field) * ~self._is_validation * has_target

    def _load_model(
        self, name: str, exit_depths: tuple[int, ...] | None, position_count: int, dropout: float
    ) -> Any:
        torch.manual_seed(0)
        return TokenClassifier(self._directory / name, exit_depths, position_count, dropout).to(self._device)

    def _pack_sequences(self, is_selected: Tensor) -> Rows:
        table_indices = self._dataset.token_ids * len(CASE_VARIANTS)
        sequence_ids = is_selected.nonzero()[:, 0]
        return pack_rows(
            self._dataset, sequence_ids, self._table, table_indices, MAX_SEQUENCE_LENGTH, START_ID
        )

    def _predict_english(self, is_selected: Tensor) -> Tensor:
        """Return the label probabilities of the CoNLL-2003 model, with `MISC` counted as `O`."""
        dataset = self._dataset
        tokenizer = BertWordPieceTokenizer(str(self._directory / "english" / "vocab.txt"), lowercase=False)
        vocabulary = self._vocabulary.split("\t")
        used_ids, table_indices = (dataset.token_ids * dataset.expand(is_selected)).unique(
            return_inverse=True
        )
        encodings = tokenizer.encode_batch([vocabulary[index] for index in used_ids.tolist()], False, False)
        subword_ids = [
            item.ids[:MAX_SUBWORDS_PER_TOKEN] or [tokenizer.token_to_id("*")] for item in encodings
        ]
        arrays = build_subword_arrays(subword_ids, [0] * len(subword_ids))
        table = SubwordTable(*(torch.from_numpy(array).to(self._device) for array in arrays))
        lengths = dataset.sum_by_sequence(table.lengths[table_indices])
        sequence_ids = (is_selected & (lengths + 2 <= _ENGLISH_ROW_LENGTH)).nonzero()[:, 0]
        start_id, end_id = map(tokenizer.token_to_id, ("[CLS]", "[SEP]"))
        rows = pack_rows(dataset, sequence_ids, table, table_indices, _ENGLISH_ROW_LENGTH, start_id, end_id)
        model = self._load_model("english", None, _ENGLISH_ROW_LENGTH, dropout=0.0)
        columns = [LABELS.index(label) if label in LABELS else 0 for label in model.labels]
        return torch.zeros_like(self._known_labels).index_add_(
            1, torch.tensor(columns, device=self._device), predict(model, rows, len(dataset.labels))
        )

    def _log_validation_f1(self, title: str, predicted: Tensor, expected: Tensor) -> None:
        """Log the token-level F1 over entity labels on the held-out sequences of each source."""
        is_scored = self._dataset.expand(self._is_validation) & (expected.sum(1) > 0)
        sources = self._dataset.expand(self._dataset.sources)[is_scored]
        predicted, expected = predicted[is_scored].argmax(1), expected[is_scored].argmax(1)
        correct, *totals = (
            sources[selection].bincount(minlength=len(SOURCES))
            for selection in ((predicted == expected) & (expected > 0), predicted > 0, expected > 0)
        )
        scores = zip(SOURCES, (2 * correct / sum(totals)).tolist(), strict=True)
        logger.info("%s: %s", title, ", ".join(f"{name} {score:.3f}" for name, score in scores))


def _blend_distributions(first: Tensor, second: Tensor, second_weight: Tensor | float) -> Tensor:
    """Mix two distributions per token. Tokens for which `second` is all zeros keep `first`."""
    return first.lerp(second, (second_weight * second.sum(1))[:, None])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work_directory", type=Path)
    parser.add_argument("--teacher-steps", type=int, default=1400, help="0 omits the multilingual teacher")
    parser.add_argument("--teacher-learning-rate", type=float, default=4e-5)
    parser.add_argument("--student-steps", type=int, default=12000)
    parser.add_argument("--student-learning-rate", type=float, default=6e-4)
    parser.add_argument("--student-dropout", type=float, default=0.05)
    parser.add_argument("--teacher-rows", type=int, default=128, help="rows of 128 subwords in a batch")
    parser.add_argument("--student-rows", type=int, default=192)
    parser.add_argument("--from-shipped", action="store_true", help="continue from the package's weights")
    parser.add_argument(
        "--frozen-layers", type=int, default=0, help="the student's layers that are not trained"
    )
    parser.add_argument(
        "--seed", type=int, default=0, help="change it in a continued run, to sample other examples"
    )
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%X")
    distillation = Distillation(options.work_directory)
    teacher_schedule = Schedule(
        options.teacher_steps,
        options.teacher_rows,
        options.teacher_learning_rate,
        (0.9, 0.05, 0.03, 0.02),
        0.0,
        options.seed,
    )
    student_schedule = Schedule(
        options.student_steps,
        options.student_rows,
        options.student_learning_rate,
        (0.77, 0.14, 0.06, 0.03),
        0.03,
        options.seed,
    )
    targets = distillation.compute_targets(teacher_schedule)
    distillation.train_student(targets, student_schedule, options)


if __name__ == "__main__":
    main()
