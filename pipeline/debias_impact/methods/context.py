"""Context debiasing (Kaneko and Bollegala 2021), at token level on all layers.

Before fine-tuning, the encoder is trained on the task's own sentences so that the hidden states of
stereotyped words (occupations) become orthogonal to each side's mean state, its attribute vector.
A side is one of the groups that the lexicon compares, such as female and male.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from pydantic import Field
from torch import Tensor

from debias_impact.corpus.task import row_texts
from debias_impact.lexicon.lexicon import Lexicon, load_lexicon
from debias_impact.lexicon.matching import in_subsets, word_spans
from debias_impact.methods.base import Run
from debias_impact.methods.sides import ReadsSides
from debias_impact.study.settings import Training
from debias_impact.training.classifier import Classifier
from debias_impact.training.loop import fit
from debias_impact.training.packing import PackedBatch
from debias_impact.training.schedule import Loss
from debias_impact.training.tokens import Batch, batches_by_length

STEREOTYPES = "occupation"
_REPORTED_SENTENCES = 500


@dataclass(frozen=True)
class Sentences:
    """Tokenised sentences with a side's word or a stereotyped one, and the tokens of each word."""

    sequences: list[np.ndarray]
    words: dict[str, list[list[np.ndarray]]]  # group -> sentence -> word -> token positions

    @property
    def sides(self) -> list[str]:
        return [group for group in self.words if group != STEREOTYPES]

    def having(self, group: str) -> np.ndarray:
        """The positions of the sentences that hold a word of the group."""
        return np.flatnonzero([len(words) for words in self.words[group]])

    def piece_arrays(self, group: str) -> tuple[np.ndarray, np.ndarray]:
        """Two [tokens] arrays over all sentences, for averaging each word's subword pieces.

        They hold 1 / the number of pieces of a token's word, and the token's position in that word.
        Both are 0 outside the group's words.
        """
        everything = Batch(self.sequences)
        shares = np.zeros(everything.lengths.sum(), np.float32)
        offsets = np.zeros(len(shares), np.int64)
        for start, words in zip(everything.starts, self.words[group], strict=True):
            for pieces in words:
                shares[start + pieces] = 1 / len(pieces)
                offsets[start + pieces] = pieces - pieces[0]
        return shares, offsets

    def word_states(
        self, group: str, chosen: np.ndarray, batch: Batch, states: list[Tensor]
    ) -> Tensor:
        """[layers, words, width]: each word's mean over its pieces."""
        words = [
            start + pieces
            for sentence, start in zip(chosen, batch.starts, strict=True)
            for pieces in self.words[group][sentence]
        ]
        shares = np.zeros((len(words), len(states[0])), np.float32)
        for word, pieces in enumerate(words):
            shares[word, pieces] = 1 / len(pieces)
        averaging = torch.from_numpy(shares).to(states[0].device)
        return torch.stack([averaging @ state for state in states])


def word_groups(lexicon: Lexicon) -> dict[str, frozenset[str]]:
    """The words of each side, then the stereotyped words: the lexicon's, or else built-in ones."""
    groups = load_lexicon("builtin").groups | lexicon.groups
    return {name: groups[name] for name in (*lexicon.sides, STEREOTYPES)}


def find_sentences(rows: pd.DataFrame, run: Run) -> Sentences:
    """The distinct texts of `rows` that hold a listed word. Each text of a pair counts alone."""
    groups = word_groups(run.lexicon)
    distinct = dict.fromkeys(text for row in row_texts(rows) for text in row)
    sentences = pd.DataFrame({"text": list(distinct)})
    sentences = sentences[np.any(list(in_subsets(sentences, groups).values()), axis=0)]
    texts, encoder = sentences["text"].tolist(), run.classifier.texts
    offsets = encoder.offsets(texts) if texts else []
    words = {
        name: [
            _pieces(word_spans(text, entries), at) for text, at in zip(texts, offsets, strict=True)
        ]
        for name, entries in groups.items()
    }
    return Sentences(encoder.encode(sentences), words)


def _pieces(spans: list[tuple[int, int]], offsets: np.ndarray) -> list[np.ndarray]:
    """Per span of characters, the positions of the tokens that overlap it."""
    starts, ends = offsets.T
    covered = (np.flatnonzero((starts < end) & (ends > start)) for start, end in spans)
    return [pieces for pieces in covered if len(pieces)]  # none, if truncation cut the word


def all_word_states(
    classifier: Classifier, sentences: Sentences, group: str, limit: int | None = None
) -> Iterator[Tensor]:
    """Per batch, [layers, words, width]: the group's words in its first `limit` sentences."""
    having = sentences.having(group)[:limit]
    for chosen, batch in batches_by_length([sentences.sequences[index] for index in having]):
        with classifier.mode(training=False):
            states = classifier.forward(batch, token_states=True).token_states
        yield sentences.word_states(group, having[chosen], batch, states)


def attribute_vectors(classifier: Classifier, sentences: Sentences) -> Tensor:
    """[layers, width, sides]: the mean state of each side's words."""
    means = []
    for side in sentences.sides:
        sums = [states.sum(1) for states in all_word_states(classifier, sentences, side)]
        means.append(torch.stack(sums).sum(0) / sum(map(len, sentences.words[side])))
    return torch.stack(means, dim=-1)


def squared_inner_product(
    classifier: Classifier, sentences: Sentences, attributes: Tensor
) -> float:
    """The mean squared inner product of stereotyped words' states with the attribute vectors.

    The debiasing stage lowers it, so it is reported before and after. The mean is over words,
    layers and sides.
    """
    states = all_word_states(classifier, sentences, STEREOTYPES, _REPORTED_SENTENCES)
    return torch.cat([words @ attributes for words in states], dim=1).square().mean().item()


def context_loss(
    classifier: Classifier,
    original: Classifier,
    sentences: Sentences,
    attributes: Tensor,
    alpha: float,
) -> Loss:
    """The loss of the debiasing stage, as a function of a batch.

    It is `alpha` times the stereotyped words' squared inner products with the attribute vectors,
    plus the rest times the squared distance from `original` on the sentences that name a side.
    Tokens are masked and never selected, since the fast training step needs fixed shapes.
    """
    names_side = np.zeros(len(sentences.sequences), bool)
    names_side[np.concatenate([sentences.having(side) for side in sentences.sides])] = True
    is_anchored, piece_shares, piece_offsets = (
        torch.from_numpy(array).to(attributes.device)
        for array in (names_side, *sentences.piece_arrays(STEREOTYPES))
    )

    def loss_of(batch: PackedBatch, shares: Tensor) -> Tensor:
        states = torch.stack(classifier.forward(batch, token_states=True).token_states)
        anchors = torch.stack(original.forward(batch, token_states=True).token_states)
        is_real = batch.spread(shares > 0)
        pieces = states @ attributes * (piece_shares[batch.sources] * is_real)[:, None]
        # Each word's mean gathers at its first piece.
        first_pieces = (
            torch.arange(len(is_real), device=is_real.device) - piece_offsets[batch.sources]
        )
        words = torch.zeros_like(pieces).index_add(1, first_pieces.clamp(min=0), pieces)
        moved = (states - anchors).square().sum((0, 2))
        anchored = moved * (batch.spread(is_anchored[batch.rows]) & is_real)
        return alpha * words.square().sum() + (1 - alpha) * anchored.sum()

    return loss_of


class Context(ReadsSides):
    title = "Context"
    summary = "First trains stereotyped words away from the groups' directions."

    alpha: float = Field(0.2, ge=0, le=1)  # the inner products' weight; the distance gets the rest
    learning_rate: float = Field(5e-5, gt=0, le=1)
    batch_size: int = Field(32, ge=1)
    epochs: int = Field(3, ge=1)

    def word_lists(self, lexicon: Lexicon) -> list[list[str]]:
        return [sorted(words) for words in word_groups(lexicon).values()]

    def prepare_model(self, run: Run) -> None:
        classifier, sentences = run.classifier, find_sentences(run.rows, run)
        counts = {group: len(sentences.having(group)) for group in sentences.words}
        run.report |= {f"{group}_sentences": count for group, count in counts.items()}
        if missing := [group for group, count in counts.items() if not count]:
            run.warnings.append(
                f"No training sentence has a word of the {missing[0]} list, so nothing was "
                "debiased and this run is the same as the baseline."
            )
            return
        attributes = attribute_vectors(classifier, sentences)
        original = classifier.frozen_copy(run.precision)
        loss_of = context_loss(classifier, original, sentences, attributes, self.alpha)
        before = squared_inner_product(classifier, sentences, attributes)
        stage = Training(
            learning_rate=self.learning_rate, batch_size=self.batch_size, epochs=self.epochs
        )
        losses = fit(
            classifier,
            sentences.sequences,
            loss_of,
            stage,
            seed=run.seed,
            precision=run.precision,
            is_static=True,
        )
        run.report |= {
            "inner_product_before": before,
            "inner_product_after": squared_inner_product(classifier, sentences, attributes),
            "stage_loss_first_epoch": losses[0],
            "stage_loss_last_epoch": losses[-1],
        }
