"""Reconciles hand edits of the structures with the tissue labels, so that neither contradicts the other."""

import numpy as np

from mriseg.measures.structures import Catalogue
from mriseg.model.model import Model


def numbers_of(catalogue: Catalogue, structures: np.ndarray) -> np.ndarray:
    """The number of each of these labels, which must be the catalogue's."""
    order = np.argsort(catalogue.labels).astype(catalogue.by_region.dtype)
    return order[np.searchsorted(catalogue.labels[order], structures)]


def last_measured(
    model: Model, fractions: np.ndarray, original_fractions: np.ndarray, original_labels: np.ndarray
) -> np.ndarray:
    """The labels (m,) that saved `fractions` (K, m) came from: an edit leaves a voxel pure or empty."""
    edited = model.labels_for(fractions.argmax(axis=0)) * fractions.any(axis=0)
    return np.where((fractions == original_fractions).all(axis=0), original_labels, edited)


def tissue_labels(catalogue: Catalogue, numbers: np.ndarray, original_labels: np.ndarray) -> np.ndarray:
    """For voxels painted with these structures: the predicates' label if it suits, or else the first that does."""
    first = catalogue.allowed.argmax(axis=0)
    return np.where(catalogue.allowed[original_labels, numbers], original_labels, first[numbers])
