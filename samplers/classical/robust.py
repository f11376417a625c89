"""The robust and adaptive rivals, for regressions without random effects."""

from typing import Any, NamedTuple

import numpy as np
import scipy

from symbvm.samplers.classical.rivals import LEVEL, Estimates, least_squares

HUBER_CORNER = 1.345  # 95% efficient under normal errors
STUDENT_FREEDOM = (0.3, 1000.0)  # the range searched
_DOUBT = 3.0  # with less, noise picks narrow bandwidths and the intervals undercover
_NORMAL_MAD = 0.6744897501960817


def unit_sds(fixed: np.ndarray) -> np.ndarray:
    """The coefficients' sds when each row carries one unit of information."""
    return np.linalg.norm(np.linalg.inv(np.linalg.qr(fixed, mode="r")), axis=1)


def mad_scale(residual: np.ndarray) -> float:
    """The sd that the median size of the residuals suggests."""
    return float(np.median(np.abs(residual)) / _NORMAL_MAD)


def huber(response: np.ndarray, fixed: np.ndarray) -> Estimates:
    """As R's `rlm`: the scale is the MAD, and the errors are Huber's (1981) equation (7.6.5)."""
    value, (rows, width) = least_squares(response, fixed).value, fixed.shape
    basis, triangle = np.linalg.qr(fixed)
    residual = response - fixed @ value
    for _ in range(500):
        corner = HUBER_CORNER * mad_scale(residual)
        weighted = basis.T * (corner / np.maximum(np.abs(residual), corner))
        step = np.linalg.solve(weighted @ basis, weighted @ residual)
        value, residual = value + np.linalg.solve(triangle, step), residual - basis @ step
        if np.abs(step).max() < 1e-5 * corner:
            break
    inside = np.mean(np.abs(residual) <= corner)
    correction = 1 + width / rows * (1 - inside) / inside
    spread = np.sqrt(np.sum(np.clip(residual, -corner, corner) ** 2) / (rows - width))
    return Estimates.student(value, correction * spread / inside * unit_sds(fixed), rows - width)


def median_fit(response: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """The coefficients of least absolute deviations, as multipliers of the dual programme."""
    start = huber(response, fixed).value
    basis, triangle = np.linalg.qr(fixed)
    residual = response - fixed @ start
    scale = mad_scale(residual)
    # An outlier acts through its sign alone, and its size would swamp the solver's tolerance.
    costs = -np.clip(residual / scale, -1e6, 1e6)
    solution = scipy.optimize.linprog(
        costs, A_eq=basis.T, b_eq=np.zeros(len(start)), bounds=(-1, 1), options={"presolve": False}
    )
    return start - scale * np.linalg.solve(triangle, solution.eqlin.marginals)


def least_largest_residual(
    predictors: Any, target: np.ndarray, bounds: np.ndarray
) -> tuple[np.ndarray, float]:
    """The coefficients within ±bounds whose largest residual is least, and that residual's size."""
    sparse: Any = scipy.sparse  # whose stubs do not know that linprog takes it
    predictors, slack = sparse.csr_array(predictors), -np.ones((len(target), 1))
    solution = scipy.optimize.linprog(
        np.r_[np.zeros(len(bounds)), 1],
        A_ub=sparse.block_array([[predictors, slack], [-predictors, slack]]),
        b_ub=np.r_[target, -target],
        bounds=[*zip(-bounds, bounds, strict=True), (0, None)],
    )
    if solution.x is None:
        return np.full(len(bounds), np.nan), np.inf
    return solution.x[:-1], solution.x[-1]


def least_absolute_deviations(response: np.ndarray, fixed: np.ndarray) -> Estimates:
    """The errors' sparsity at zero is a difference quotient with Hall and Sheather's bandwidth."""
    value, (rows, width) = median_fit(response, fixed), fixed.shape
    residual = response - fixed @ value
    free = residual[np.argsort(np.abs(residual))[width:]]  # the fit passes through the others
    z = scipy.special.ndtri((1 + LEVEL) / 2)
    reach = min((1.5 * z**2 / (2 * np.pi * rows)) ** (1 / 3), 0.5)
    sparsity = np.ptp(np.quantile(free, [0.5 - reach, 0.5 + reach])) / (2 * reach)
    return Estimates.student(value, sparsity / 2 * unit_sds(fixed), rows - width)


class _Scored(NamedTuple):
    """An M-estimate, with its score and the score's slope at each residual."""

    value: np.ndarray
    score: np.ndarray
    slope: np.ndarray

    def sandwich(self, fixed: np.ndarray) -> Estimates:
        freedom = len(self.score) - len(self.value)
        spread = np.sqrt(self.score @ self.score / freedom)
        return Estimates.student(self.value, spread / self.slope.mean() * unit_sds(fixed), freedom)

    def precision(self, doubt: float = 0.0) -> float:
        """Proportional to 1/sd, with the slope's mean lowered by `doubt` standard errors."""
        slope = self.slope.mean() - doubt * self.slope.std() / np.sqrt(len(self.slope))
        return slope / (np.linalg.norm(self.score) or np.inf)


def student_likelihood(response: np.ndarray, fixed: np.ndarray) -> Estimates:
    """Maximum likelihood with t errors of unknown scale and degrees of freedom.

    The standard errors are the sandwich's, so they hold when the errors are not t.
    """
    return _student_fit(response, fixed).sandwich(fixed)


def _student_fit(response: np.ndarray, fixed: np.ndarray) -> _Scored:
    start, (rows, width) = huber(response, fixed).value, fixed.shape
    basis, triangle = np.linalg.qr(fixed)
    unit = mad_scale(response - fixed @ start)
    residual = (response - fixed @ start) / unit
    least, greatest = STUDENT_FREEDOM
    best = scipy.optimize.minimize(
        _student_loss,
        np.r_[np.zeros(width + 1), 0.25 * np.sqrt(rows)],
        args=(residual, basis),
        jac=True,
        method="L-BFGS-B",
        bounds=[(None, None)] * (width + 1) + [(np.sqrt(rows) / greatest, np.sqrt(rows) / least)],
        options={"ftol": 1e-12},
    ).x
    move, scale, freedom = _student_parameters(best, rows)
    u = (residual - basis @ move) / scale
    score, slope = u / (freedom + u**2), (freedom - u**2) / (freedom + u**2) ** 2
    return _Scored(start + unit * np.linalg.solve(triangle, move), score, slope / (unit * scale))


def _student_parameters(point: np.ndarray, rows: int) -> tuple[np.ndarray, float, float]:
    """The move, scale and freedom. In the point's coordinates every curvature is near 1."""
    return point[:-2], np.exp(point[-2] / np.sqrt(rows)), np.sqrt(rows) / point[-1]


def _student_loss(
    point: np.ndarray, residual: np.ndarray, basis: np.ndarray
) -> tuple[float, np.ndarray]:
    """Minus the log likelihood, and its gradient."""
    rows, special = len(residual), scipy.special
    move, scale, nu = _student_parameters(point, rows)
    u = (residual - basis @ move) / scale
    score, logs = (nu + 1) * u / (nu + u**2), np.log1p(u**2 / nu).sum()
    loss = (nu + 1) / 2 * logs + rows * (np.log(scale * nu**0.5) + special.betaln(0.5, nu / 2))
    by_log_scale = rows - score @ u
    digammas = special.digamma(nu / 2) - special.digamma((nu + 1) / 2)
    by_nu = (logs + by_log_scale / nu + rows * digammas) / 2
    return loss, np.r_[-score @ basis / scale, np.array([by_log_scale, -by_nu * nu**2]) / rows**0.5]


def adaptive(response: np.ndarray, fixed: np.ndarray) -> Estimates:
    """One Newton step from the Student fit, along a symmetrised kernel estimate of the score.

    The bandwidth is the one whose score assures the most precision. One bandwidth suits heavy tails
    badly, so no step is taken if the Student score assures more.
    """
    start = _student_fit(response, fixed)
    residual = response - fixed @ start.value
    bandwidths = mad_scale(residual) * np.geomspace(len(residual) ** -0.4, 2, 9)
    kernels = [_Scored(start.value, *kernel_score(residual, each)) for each in bandwidths]
    best = max(kernels, key=lambda kernel: kernel.precision(_DOUBT))
    if best.precision(_DOUBT) <= start.precision():
        return start.sandwich(fixed)
    step = np.linalg.lstsq(fixed, best.score / best.slope.mean())[0]
    return best._replace(value=start.value + step).sandwich(fixed)


def kernel_score(residual: np.ndarray, bandwidth: float) -> tuple[np.ndarray, np.ndarray]:
    """-f'/f and its slope at each residual, where f smooths the other residuals and their mirrors.

    Adding one kernel's height to f trims the score where the residuals are sparse. The sums are
    taken on a grid, on which wide gaps are closed up so that outliers cost nothing.
    """
    points, reach = 8, 6  # of the grid in a bandwidth; of the kernel, in bandwidths
    order = np.argsort(np.abs(residual))
    gaps = np.diff(np.abs(residual[order]) / bandwidth, prepend=0)
    u = np.empty(len(residual))
    u[order] = np.cumsum(np.minimum(gaps, reach))
    size = int(points * (u.max() + reach)) + 2
    cell, share = np.divmod(points * u, 1)
    half = np.bincount(np.r_[cell, cell + 1].astype(int), np.r_[1 - share, share], size)
    counts = np.r_[half[:0:-1], 2 * half[0], half[1:]]
    kernels = _normal_kernel(np.arange(-reach * points, reach * points + 1) / points)
    sums = [
        np.interp(points * u, np.arange(size), np.convolve(counts, kernel, "same")[size - 1 :])
        for kernel in kernels
    ]
    height, rise, bend = sums - _normal_kernel(2 * u) - _normal_kernel(np.zeros(1))
    score = -rise / (height + 1)
    return np.sign(residual) * score / bandwidth, (score**2 - bend / (height + 1)) / bandwidth**2


def _normal_kernel(u: np.ndarray) -> np.ndarray:
    """exp(-u²/2) and its first two derivatives."""
    return np.exp(-(u**2) / 2) * np.array([np.ones_like(u), -u, u**2 - 1])
