"""Diversity pruning (after Estornell and Liu 2024): keep the evidence that is furthest apart."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np

from aiag.errors import InputError, NoAnswerError, require_extra

DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
MAX_TEXTS = 5_000
_EXACT_UP_TO = 500_000  # Distances looked up; past that, the choice is greedy.

Embedder = str | Callable[[list[str]], Any]
"""The name or folder of a sentence-transformers model, or a function from texts to vectors."""


def most_diverse(
    texts: Sequence[str], keep: int, embedder: Embedder = DEFAULT_EMBEDDER
) -> list[int]:
    """Return the indices, in order, of the `keep` texts whose closest pair is furthest apart.

    That drops restatements. It cannot see different words that rest on one wrong source.
    """
    if not isinstance(keep, int) or keep < 1:
        raise InputError(f"keep must be a whole number of at least 1, not {keep!r}")
    if isinstance(texts, str) or len(texts) > MAX_TEXTS:
        raise InputError(f"give a list of at most {MAX_TEXTS:,} texts")
    if keep >= len(texts) or keep == 1:
        return list(range(min(keep, len(texts))))
    embed = _encoder(embedder) if isinstance(embedder, str) else embedder
    vectors = np.asarray(embed(list(texts)), dtype=float)
    if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
        raise InputError("the embedder must give one finite vector for each text")
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
    distances = 1 - vectors @ vectors.T
    if math.comb(len(texts), keep) * math.comb(keep, 2) > _EXACT_UP_TO:
        return _greedy(distances, keep)
    subsets = np.array(list(combinations(range(len(texts)), keep)))
    first, second = np.triu_indices(keep, 1)
    closest = distances[subsets[:, first], subsets[:, second]].min(axis=1)
    return [int(index) for index in subsets[closest.argmax()]]


def _greedy(distances: Any, keep: int) -> list[int]:
    """From one end of the furthest pair, add whatever is furthest from all that is kept."""
    kept = [int(distances.max(axis=1).argmax())]
    nearest = np.full(len(distances), np.inf)
    while len(kept) < keep:
        nearest = np.minimum(nearest, distances[kept[-1]])
        nearest[kept[-1]] = -np.inf
        kept.append(int(nearest.argmax()))
    return sorted(kept)


@cache
def _encoder(name: str) -> Callable[[list[str]], Any]:
    require_extra("local", "Diversity pruning", "sentence_transformers")
    from sentence_transformers import SentenceTransformer

    try:
        model = SentenceTransformer(name)
    except (OSError, ValueError) as error:
        raise NoAnswerError(f"the embedder {name} could not be loaded: {error}") from error
    return lambda texts: model.encode(texts, show_progress_bar=False)
