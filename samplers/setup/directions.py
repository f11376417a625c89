"""The directions along which the coefficients move, and in which the effects give way."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from symbvm.samplers.classical.gaussian_model import GaussianModel
from symbvm.samplers.kernels.changes import new_changes
from symbvm.samplers.kernels.coefficients import Directions
from symbvm.samplers.prior import Prior
from symbvm.samplers.setup.initial_fit import Point
from symbvm.samplers.setup.layout import padded_shape

_SPARSE_SHARE = 0.2  # of a matrix's entries, below which skipping its zeros is faster
_GREATEST_CONDITION = 1e5  # of columns whose Gram matrix is to be factorised

Absorb = Callable[[np.ndarray], np.ndarray]
# What a unit step along each direction adds to the coefficients, takes from the effects, and adds
# to the fitted values.
Steps = tuple[np.ndarray, np.ndarray, np.ndarray | sparse.csr_array]


def find_directions(
    model: GaussianModel, prior: Prior, point: Point, effects_give_way: bool
) -> Directions:
    """The directions near a point."""

    def absorb(columns: np.ndarray) -> np.ndarray:
        if not effects_give_way:
            return np.zeros((len(columns), model.effects.shape[1]))
        return model.absorb(columns, np.full(columns.shape[1], point.information), point.precisions)

    coefficients, absorbed, fitted = _own_columns(model, absorb) or _orthonormal(model, absorb)
    factors, count, width = padded_shape(model.design)
    effects = np.zeros((len(coefficients), factors, width, count))
    for f, values in enumerate(model.by_factor(absorbed)):
        effects[:, f, : values.shape[2], : values.shape[1]] = -values.transpose(0, 2, 1)
    gram = fitted @ fitted.T
    by_column = effects.transpose(1, 2, 0, 3)
    return Directions(
        coefficients=np.ascontiguousarray(coefficients),
        effects=effects,
        effect_bound=prior.effect_bound if effects_give_way else np.inf,
        fitted=new_changes(fitted),
        fitted_gram=gram if isinstance(gram, np.ndarray) else gram.toarray(order="C"),
        prior_gram=coefficients @ coefficients.T / prior.coefficient_sd**2,
        effects_gram=np.ascontiguousarray(by_column[:, :, None] @ by_column[:, None].mT),
    )


def _orthonormal(model: GaussianModel, absorb: Absorb) -> Steps:
    """Along the basis, which suits any design."""
    absorbed, fitted = absorb(model.basis), model.basis
    if absorbed.any():
        fitted = model.basis.copy()
        for row, part in zip(fitted, absorbed, strict=True):
            row -= model.effects @ part
    return model.to_coefficients, absorbed, fitted


def _own_columns(model: GaussianModel, absorb: Absorb) -> Steps | None:
    """One coefficient at a time, if each changes few rows, as the levels of a fixed factor do."""
    fixed = model.design.fixed
    allowed = _SPARSE_SHARE * fixed.size - np.count_nonzero(fixed)
    if allowed < 0:
        return None
    lengths = np.linalg.norm(fixed, axis=0)
    absorbed = absorb(fixed.T) / lengths[:, None]
    rows_of_effects = np.bincount(model.effects.indices, minlength=absorbed.shape[1])
    if (
        np.count_nonzero(absorbed, axis=0) @ rows_of_effects > allowed
        or np.linalg.cond(model.to_coefficients * lengths) > _GREATEST_CONDITION
    ):
        return None
    scaled = sparse.diags_array(1 / lengths) @ sparse.csr_array(fixed.T)
    fitted = scaled - sparse.csr_array(absorbed) @ model.effects.T
    return np.diag(1 / lengths), absorbed, sparse.csr_array(fitted)
