"""The search of an archive for the recordings whose beat codes resemble a query's."""

from typing import NamedTuple

import numpy as np

from pytest_ecgen.arrays import Array, Columns, Index
from pytest_ecgen.features.beat_codes import normalize_vectors
from pytest_ecgen.features.task_map import map_tasks

_TILE_SECONDS = 10
_MAX_SOURCE_TILES = 8
_WINDOWS_PER_TILE = 3
# Unrelated leads rarely pass this cosine, so leads that were not copied add nothing to a score.
_MIN_COSINE = 0.5
_MIN_DISTANCE = 0.002
_MIN_NOVELTY = 0.15
_RUNNER_UP_RANK = 4
_KEPT_RANKS = [0, 1, -1]
_VIEWS_PER_TASK, _SOURCES_PER_STEP = 400, 512


class Candidates(NamedTuple):
    """The best source for each view of each query, then the second best for each view.

    Each field is (queries, candidates, ...).
    """

    source: Index
    cosines: Array
    """One for each lead."""
    prominence: Array
    """How much more beat evidence the source has than the fourth best, which is no relative."""
    second: Array
    """The middle of the view, or NaN for the view that is played backwards."""


def pool_codes(codes: Array, tile_count: int = 1) -> Array:
    """Return unit codes, (recordings, tiles, leads, size), for equal parts of each recording."""
    tiles = np.array_split(codes, tile_count, axis=2)
    return normalize_vectors(np.stack([tile.sum(axis=2, dtype=np.float32) for tile in tiles], 1))


def compute_beat_evidence(cosines: Array) -> Array:
    """Return the sum over leads of −log(1 − cosine) − 1, to which an unrelated lead adds 0."""
    return np.maximum(-np.log(np.maximum(1 - cosines, _MIN_DISTANCE)) - 1, 0).sum(axis=-1)


def compute_lead_weights(cosines: Array) -> Array:
    """Return a unit vector that selects the leads that match."""
    return normalize_vectors(np.square(np.maximum(cosines - _MIN_COSINE, 0)) + 1e-6)


def index_sources(codes: Array) -> Array:
    """Return the pooled codes to search. Their size per recording is bounded."""
    return pool_codes(codes, min(_count_tiles(codes), _MAX_SOURCE_TILES))


def find_candidates(
    queries: Columns, sources: Array, groups: tuple[Index, Index] | None = None
) -> Candidates:
    """Search `sources`, from `index_sources`, for each of `queries`, which are `BEAT_CODES`.

    With the `groups` of the queries and of the sources, no query matches its own group.
    """
    codes = queries["codes"]
    size = max(1, _VIEWS_PER_TASK // (_count_tiles(codes) * (1 + _WINDOWS_PER_TILE) + 1))
    # The appended row subtracts _MIN_COSINE within the matrix product.
    matrix = _append_constant(sources, -_MIN_COSINE).transpose(1, 2, 3, 0).copy()
    tasks = (
        (codes[rows], queries["reversed"][rows], matrix, groups and (groups[0][rows], groups[1]))
        for rows in _split_rows(len(codes), size)
    )
    return Candidates(*map(np.concatenate, zip(*map_tasks(_search_chunk, tasks), strict=True)))


def find_top_similarities(
    queries: Array, sources: Array, count: int, groups: tuple[Index, Index] | None = None
) -> tuple[Array, Index]:
    """Return each vector's `count` largest cosines, at least 0, and its best source."""
    tasks = (
        (queries[rows], sources, count, groups and (groups[0][rows], groups[1]))
        for rows in _split_rows(len(queries), _VIEWS_PER_TASK)
    )
    similarities, source = map(np.concatenate, zip(*map_tasks(_rank_chunk, tasks), strict=True))
    return similarities, source


def _split_rows(row_count: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, row_count, size)]


def _rank_chunk(
    queries: Array, sources: Array, count: int, groups: tuple[Index, Index] | None
) -> tuple[Array, Index]:
    scores, indices = _take_best(queries @ sources.T, count, groups)
    return scores, indices[:, 0]


def _take_best(
    scores: Array, count: int, groups: tuple[Index, Index] | None
) -> tuple[Array, Index]:
    """Return each row's `count` best scores, at least 0, and their columns. Overwrites `scores`."""
    if groups:
        scores[groups[0][:, None] == groups[1]] = 0
    rows, values, columns = np.arange(len(scores)), [], []
    for _ in range(count):  # faster than a partition for so few
        columns.append(scores.argmax(axis=1))
        values.append(scores[rows, columns[-1]].clip(0))
        scores[rows, columns[-1]] = 0
    return np.stack(values, axis=1), np.stack(columns, axis=1)


def _count_tiles(codes: Array) -> int:
    return max(1, round(codes.shape[2] / _TILE_SECONDS))


def _append_constant(codes: Array, value: float) -> Array:
    return np.concatenate([codes, np.full_like(codes[..., :1], value)], axis=-1)


def _select_views(codes: Array, first_second: int) -> tuple[Array, Array]:
    """Return a tile's pooled code, then those of the 2 s windows that differ most from the rest.

    A window whose two beats agree with each other and not with the tile may be spliced in.
    One that resembles an earlier view is zero, and is not searched.
    """
    rows, second_count = np.arange(len(codes)), codes.shape[2]
    views, seconds = [pool_codes(codes)[:, 0]], [np.full(len(codes), second_count / 2)]
    if second_count > 2:
        beats = codes.swapaxes(1, 2).astype(np.float32)
        windows = normalize_vectors(beats[:, 1:] + beats[:, :-1])
        agreement = np.vecdot(windows, normalize_vectors(beats[:, 1:])).mean(axis=-1)
        novelty, chosen = np.full(windows.shape[:2], np.inf), views[0]
        for _ in range(min(_WINDOWS_PER_TILE, second_count - 1)):
            distance = 1 - np.vecdot(windows, chosen[:, None]).mean(axis=-1)
            novelty = np.minimum(novelty, distance)
            best = (novelty * agreement**4).argmax(axis=1)
            chosen = windows[rows, best]
            views.append(chosen * (novelty[rows, best] >= _MIN_NOVELTY)[:, None, None])
            seconds.append(best + 1.0)
    return np.stack(views, axis=1), first_second + np.stack(seconds, axis=1)


def _search_chunk(
    codes: Array, reversed_codes: Array, matrix: Array, groups: tuple[Index, Index] | None
) -> tuple[Array, ...]:
    tiles = np.array_split(np.arange(codes.shape[2]), _count_tiles(codes))
    parts = [_select_views(codes[:, :, tile], int(tile[0])) for tile in tiles]
    parts.append((pool_codes(reversed_codes), np.full((len(codes), 1), np.nan)))
    views, seconds = (np.concatenate(part, axis=1) for part in zip(*parts, strict=True))
    queries = _append_constant(views, 1).reshape(-1, *matrix.shape[1:3])
    results = []
    for chunk in _split_rows(len(queries), _VIEWS_PER_TASK):
        view_groups = groups and (groups[0].repeat(views.shape[1])[chunk], groups[1])
        is_searched = queries[chunk, :, :-1].any(axis=(1, 2))
        scores = np.zeros((len(is_searched), matrix.shape[-1]), np.float32)
        scores[is_searched] = _score_sources(queries[chunk][is_searched], matrix)
        scores, sources = _take_best(scores, _RUNNER_UP_RANK, view_groups)
        found = sources[:, _KEPT_RANKS]
        cosines = np.stack([_compute_cosines(queries[chunk], matrix[..., x]) for x in found.T], 1)
        cosines *= scores[:, _KEPT_RANKS, None] > 0
        evidence = compute_beat_evidence(cosines)
        results.append((found[:, :-1], cosines[:, :-1], evidence[:, :-1] - evidence[:, -1:]))
    columns = (
        np.concatenate(column).reshape(*seconds.shape, *column[0].shape[1:])
        for column in zip(*results, strict=True)
    )
    return *(np.hstack(np.unstack(each, axis=2)) for each in columns), np.tile(seconds, 2)


def _compute_cosines(queries: Array, columns: Array) -> Array:
    """Return each query's cosines with its own column of the matrix, in each lead's best tile."""
    return np.einsum("qlc,tlcq->qtl", queries, columns).max(axis=1) + _MIN_COSINE


def _score_sources(queries: Array, matrix: Array) -> Array:
    """Return the sum over leads of the squared excess cosine, in each source's best tile."""
    scores = np.zeros((len(queries), matrix.shape[-1]), np.float32)
    for step in _split_rows(matrix.shape[-1], _SOURCES_PER_STEP):  # steps fit the CPU cache
        for tile in matrix[..., step]:
            total = np.zeros_like(scores[:, step])
            excess, zeros = np.empty_like(total), np.zeros(total.shape[1], np.float32)
            for lead, columns in enumerate(tile):
                np.maximum(np.matmul(queries[:, lead], columns, out=excess), zeros, out=excess)
                total += np.square(excess, out=excess)
            np.maximum(scores[:, step], total, out=scores[:, step])
    return scores
