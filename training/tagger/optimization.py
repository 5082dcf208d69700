"""The training loop, with augmentation and checkpoints, and prediction over a dataset."""

import logging
import time
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple

import torch

from connectionlens.extraction.compact.subwords import MAX_SEQUENCE_LENGTH, START_ID
from training.tagger.dataset import CASE_VARIANTS, Dataset, Rows, SubwordTable, pack_rows
from training.tagger.models import TokenClassifier

Tensor = Any

logger = logging.getLogger(__name__)
_MASK_ID = 250001
_CHECKPOINT_INTERVAL_SECONDS = 300
_WARMUP_FRACTION = 0.05
_EARLY_EXIT_LOSS_WEIGHT = 0.15


class Schedule(NamedTuple):
    step_count: int
    rows_per_step: int
    learning_rate: float
    #: The probability of each of `CASE_VARIANTS` for a sequence.
    case_probabilities: tuple[float, ...]
    #: The probability that a subword is replaced by the mask token, which forces the use of context.
    mask_probability: float
    seed: int


class TrainingSet(NamedTuple):
    dataset: Dataset
    table: SubwordTable
    #: For each token, a distribution over the labels. All zeros excludes the token from the loss.
    targets: Tensor
    #: For each sequence, its expected number of occurrences in an epoch, and its annotation scheme.
    repeats: Tensor
    schemes: Tensor | None


def fit(model: TokenClassifier, training_set: TrainingSet, schedule: Schedule, checkpoint_file: Path) -> None:
    """Train `model`, resuming from `checkpoint_file` if it exists."""
    device = training_set.targets.device
    groups = [
        {"params": [weights for weights in model.parameters() if weights.ndim > 1], "weight_decay": 0.02},
        {"params": [weights for weights in model.parameters() if weights.ndim == 1], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
    first_step = 0
    if checkpoint_file.exists():
        checkpoint = torch.load(checkpoint_file, map_location=device, weights_only=True)
        model.load_state_dict(checkpoint["model"])
        optimizer.load_state_dict(checkpoint["optimizer"])
        first_step = checkpoint["step"]
    model.train()
    saved_at = time.monotonic()
    batches = islice(_generate_batches(training_set, schedule), first_step, None)
    for step, rows in zip(range(first_step + 1, schedule.step_count + 1), batches, strict=False):
        torch.manual_seed(step)
        progress = (step - 0.5) / schedule.step_count
        for group in optimizer.param_groups:
            group["lr"] = schedule.learning_rate * min(progress / _WARMUP_FRACTION, 1 - progress)
        loss = _compute_loss(model, rows, training_set)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        if step % max(1, schedule.step_count // 20) == 0:
            logger.info("%s: step %d, loss %.4f", checkpoint_file.stem, step, loss.item())
        if step == schedule.step_count or time.monotonic() - saved_at > _CHECKPOINT_INTERVAL_SECONDS:
            temporary_file = checkpoint_file.with_suffix(".tmp")
            torch.save(
                {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "step": step},
                temporary_file,
            )
            temporary_file.replace(checkpoint_file)
            saved_at = time.monotonic()
    model.eval()


def predict(
    model: TokenClassifier, rows: Rows, token_count: int, scheme: int | None = None, head: int = -1
) -> Tensor:
    """Return the label probabilities of each token of the dataset; zeros for tokens outside `rows`."""
    device = rows.subword_ids.device
    # The extra row receives the subwords whose token index is -1.
    probabilities = torch.zeros((token_count + 1, len(model.labels)), device=device)
    with torch.no_grad(), use_mixed_precision(device):
        for batch in rows.split(512 if device.type == "cuda" else 8):
            schemes = None if scheme is None else torch.full_like(batch.shapes, scheme)
            probabilities[batch.token_indices] = model(batch, schemes)[head].softmax(-1)
    return probabilities[:-1]


def use_mixed_precision(device: Any) -> Any:
    has_bfloat16 = device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16)


def _compute_loss(model: TokenClassifier, rows: Rows, training_set: TrainingSet) -> Tensor:
    schemes = None if training_set.schemes is None else training_set.schemes[rows.sequence_ids]
    targets = training_set.targets[rows.token_indices] * (rows.token_indices >= 0)[..., None]
    with use_mixed_precision(targets.device):
        all_logits = model(rows, schemes)
    *early_losses, loss = (-(targets * logits.log_softmax(-1)).sum() for logits in all_logits)
    return (loss + _EARLY_EXIT_LOSS_WEIGHT * sum(early_losses)) / targets.sum().clamp(min=1)


def _generate_batches(training_set: TrainingSet, schedule: Schedule) -> Iterator[Rows]:
    """Yield batches without end. Each epoch has its own seed, so a resumed run gets the same ones."""
    dataset, device = training_set.dataset, training_set.targets.device
    is_name = training_set.targets[:, 1:].sum(1) > 0.5
    for seed in count(schedule.seed):
        generator = torch.Generator(device).manual_seed(seed)
        noise = torch.rand((3, len(dataset.sources)), generator=generator, device=device)
        sequence_ids = torch.repeat_interleave((training_set.repeats + noise[0]).long())
        sequence_ids = sequence_ids[torch.randperm(len(sequence_ids), generator=generator, device=device)]
        thresholds = torch.tensor(schedule.case_probabilities[:-1], device=device).cumsum(0)
        variants = dataset.expand(torch.bucketize(noise[1], thresholds))
        # A fifth of the recased sequences have only their names recased, as in contracts and registers.
        variants *= is_name | dataset.expand(noise[2] > 0.2)
        table_indices = dataset.token_ids * len(CASE_VARIANTS) + variants
        rows = pack_rows(
            dataset, sequence_ids, training_set.table, table_indices, MAX_SEQUENCE_LENGTH, START_ID
        )
        is_masked = (
            torch.rand(rows.shapes.shape, generator=generator, device=device) < schedule.mask_probability
        )
        rows.subword_ids[is_masked & (rows.positions > 0)] = _MASK_ID
        batches = rows.split(schedule.rows_per_step)
        yield from batches[:-1] or batches
