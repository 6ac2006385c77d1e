"""Accuracy of the fusion and of each stream, as in the two-stream paper's Table 6."""

from collections.abc import Sequence
from typing import Any

from mmaction.evaluation import AccMetric
from mmaction.registry import METRICS

from ..models.two_stream import STREAMS


@METRICS.register_module()
class TwoStreamAccMetric(AccMetric):
    """Reports `AccMetric`'s figures for the fusion, then again as `rgb_*` and `skeleton_*`."""

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        super().process(data_batch, data_samples)
        for result, sample in zip(self.results[-len(data_samples) :], data_samples, strict=True):
            scores = {name: sample.get(f'{name}_score') for name in STREAMS}
            result |= {
                name: score.cpu().numpy() for name, score in scores.items() if score is not None
            }

    def compute_metrics(self, results: list[dict]) -> dict[str, float]:
        metrics = super().compute_metrics(results)
        labels = [result['label'] for result in results]
        for name in filter(results[0].__contains__, STREAMS):
            alone = self.calculate([result[name] for result in results], labels)
            metrics |= {f'{name}_{key}': value for key, value in alone.items()}
        return metrics
