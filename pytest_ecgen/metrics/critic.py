"""Metrics of a Wasserstein GAN's critic."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.errors import CannotMeasureError, EcgenError
from pytest_ecgen.extras import require_extra
from pytest_ecgen.metrics.base import MetricResult
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.feature_metric import FeatureMetric
from pytest_ecgen.models.inference_context import (
    get_cuda_devices,
    get_owning_module,
    get_state_tensors,
    preserve_model_state,
    to_model_input,
)
from pytest_ecgen.parallel import track_progress
from pytest_ecgen.precision import disable_reduced_precision
from pytest_ecgen.stats.resampling import Split

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(kw_only=True)
class _CriticMetric(FeatureMetric):
    """`critic` takes a tensor, (recordings, leads, samples), and gives a value for each."""

    min_size = 1
    is_average = True

    critic: Callable[..., Any] | None = field(default=None, repr=False)
    batch_size: int = 32

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.critic is not None and not callable(self.critic):
            type_name = type(self.critic).__name__
            raise EcgenError(f"critic must be a torch module or a callable, got {type_name}")

    def is_in_default_suite(self, real_labels: Sequence[str], synth_labels: Sequence[str]) -> bool:
        return False

    def parameters(self) -> dict[str, Any]:
        parameters = super().parameters()
        return {
            name: parameters[name] for name in parameters if name not in ("critic", "batch_size")
        }

    def _evaluate_recordings(
        self,
        comparison: Comparison,
        index_sets: Sequence[Index],
        evaluate_batch: Callable[[Index], Tensor],
    ) -> Array:
        """Apply `evaluate_batch` once to each recording in `index_sets`; NaN for the others."""
        if self.critic is None:
            raise CannotMeasureError(
                "needs a critic: pass a torch module or a callable, as in "
                f'assert_metric("{self.name}", critic=model)'
            )
        indices = np.unique(np.concatenate(index_sets))
        batches = np.split(indices, range(self.batch_size, len(indices), self.batch_size))
        values = np.full(len(comparison), np.nan)
        with self._seed_critic():
            for batch in track_progress("running the critic", batches, len(batches)):
                values[batch] = evaluate_batch(batch).detach().cpu().double().numpy()
        if non_finite_count := np.count_nonzero(~np.isfinite(values[indices])):
            raise CannotMeasureError(
                f"the critic gave non-finite values for {non_finite_count} recordings"
            )
        return values

    @contextmanager
    def _seed_critic(self) -> Iterator[None]:
        """Seed torch, since some critics are random in eval mode (WaveGAN's phase shuffle)."""
        require_extra("torch", self.name)
        import torch

        devices = get_cuda_devices(get_state_tensors(self.critic))
        with (
            torch.inference_mode(False),
            preserve_model_state(self.critic, devices),
            disable_reduced_precision(),
        ):
            torch.default_generator.manual_seed(self.seed)
            for device in devices:
                torch.cuda.default_generators[device.index].manual_seed(self.seed)
            yield

    def _to_tensor(self, signals: Array) -> Tensor:
        return to_model_input(signals, self.critic)

    def _run_critic(self, batch: Tensor) -> Tensor:
        """Return one value per recording, averaged over patches if the critic scores patches."""
        import torch

        assert self.critic is not None
        output = self.critic(batch)
        if not hasattr(output, "shape"):
            type_name = type(output).__name__
            raise CannotMeasureError(f"the critic must return a tensor of scores, got {type_name}")
        values = torch.as_tensor(output)
        # A critic that ends in `squeeze()` gives a batch of one no axis.
        if values.shape[:1] != (len(batch),) and (len(batch) > 1):
            raise CannotMeasureError(
                f"the critic must score each recording, but gave shape {tuple(values.shape)} "
                f"for {len(batch)} of them"
            )
        return (
            values.reshape(len(batch), -1)
            .to(torch.promote_types(values.dtype, torch.float32))
            .mean(dim=1)
        )


class CriticGapMetric(_CriticMetric):
    """mean D(real) − mean D(synthetic): the critic's estimate of the Wasserstein distance."""

    name = "critic_gap"
    description = "The critic's mean output on real recordings minus that on synthetic ones."
    reference = "Arjovsky et al. 2017, Wasserstein GAN"

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        index_sets = [side for split in splits for side in split]
        values = self._evaluate_recordings(
            comparison,
            index_sets,
            lambda batch: self._run_critic(self._to_tensor(comparison.read(batch))),
        )
        means = [
            (float(values[real].mean()), float(values[synth].mean())) for real, synth in splits
        ]
        return [
            self.result(
                real - synth,
                extra={"real_mean": real, "synth_mean": synth},
                findings=[
                    f"the critic gives real recordings {real:.3g} and synthetic ones {synth:.3g}"
                ],
            )
            for real, synth in means
        ]


@dataclass(kw_only=True)
class GradientPenaltyMetric(_CriticMetric):
    """weight × mean (‖∇D(x)‖ − 1)², each x lying between a synthetic recording and a real one."""

    name = "gradient_penalty"
    description = (
        "How far the critic's gradient norm is from 1 between real and synthetic recordings."
    )
    reference = "Gulrajani et al. 2017, Improved Training of Wasserstein GANs"

    weight: float = 10.0

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        # Each recording has the same real partner and interpolation weight in every split.
        rng = np.random.default_rng(self.seed)
        order = rng.permutation(len(comparison.real))
        partners = np.concatenate(
            [np.roll(order, 1)[np.argsort(order)], np.resize(order, len(comparison.synth))]
        )
        mix_weights = rng.random((len(comparison), 1, 1), np.float32)

        def compute_norms(batch: Index) -> Tensor:
            real, synth = comparison.read(partners[batch]), comparison.read(batch)
            return self._compute_gradient_norms(
                self._to_tensor(synth + mix_weights[batch] * (real - synth))
            )

        norms = self._evaluate_recordings(
            comparison, [split.candidate_indices for split in splits], compute_norms
        )
        return [self._summarize(norms[split.candidate_indices]) for split in splits]

    def _summarize(self, norms: Array) -> MetricResult:
        return self.result(
            self.weight * np.mean((norms - 1) ** 2),
            extra={"gradient_norm": float(norms.mean())},
            findings=[f"the critic's gradient norm averages {norms.mean():.3g}; it should be 1"],
        )

    def _compute_gradient_norms(self, points: Tensor) -> Tensor:
        import torch

        module = get_owning_module(self.critic)
        submodules = () if module is None else module.modules()
        gradient = None
        with torch.enable_grad(), ExitStack() as stack:
            if points.is_cuda and any(
                isinstance(submodule, torch.nn.RNNBase) for submodule in submodules
            ):
                # cuDNN cannot differentiate a recurrent layer in eval mode.
                stack.enter_context(torch.backends.cudnn.flags(enabled=False))
            # The copy lets a critic work on its input in place.
            values = self._run_critic(points.requires_grad_().clone())
            if values.requires_grad:
                (gradient,) = torch.autograd.grad(values.sum(), points, allow_unused=True)
        if gradient is None:
            raise CannotMeasureError(
                "the critic's output has no gradient: it must come from its input by torch "
                "operations, without detach() or no_grad()"
            )
        return gradient.flatten(1).cpu().double().norm(dim=1)
