"""Formats the GPU results, with each speed ratio beside its target."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from .config_rows import FAST, STOCK, Training
from .layer_rows import Verdict
from .workers import Missing

Results = dict[tuple, Any]
"""By (layer, type, fusion) or by (contestant, mode, batch)."""


class Ratio(NamedTuple):
    """The time of `first` over that of `second`."""

    first: str
    second: str
    at_least: float | None = None
    at_most: float | None = None


RATIOS = {
    'Speed-up over the literal network, both in bf16': (
        Ratio('literal', 'ours', at_least=2),
        Ratio('literal', 'ours, cuDNN only'),
        Ratio('literal', 'ours, compiled', at_least=2),
    ),
    'Speed-up over the literal network in channels-last with torch.compile, both in bf16': (
        Ratio('literal, compiled', 'ours, compiled'),
    ),
    'Speed-up of whole training steps over stock defaults': (Ratio(STOCK, FAST, at_least=4),),
    'Cost of three scales, in bf16': (Ratio('ours', 'ours, one scale', at_most=1.15),),
    'Speed-up of the two-stream network in bf16, over stock defaults and at equal precision': (
        Ratio('plain two-stream, fp32', 'our two-stream', at_least=2),
        Ratio('plain two-stream', 'our two-stream'),
    ),
}


def _outcome(ratio: Ratio, *pair: Any) -> str:
    if missing := [result.reason for result in pair if isinstance(result, Missing)]:
        return missing[0]
    first, second = (result.step if isinstance(result, Training) else result for result in pair)
    value = first / second
    text = f'{1000 * first:7.1f} /{1000 * second:7.1f} ms = {value:5.2f}'
    if ratio.at_least:
        text += f'  target >= {ratio.at_least}: {"met" if value >= ratio.at_least else "MISSED"}'
    if ratio.at_most:
        text += f'  target <= {ratio.at_most}: {"met" if value <= ratio.at_most else "MISSED"}'
    return text


def _ratios(results: Results) -> Iterator[str]:
    for title, ratios in RATIOS.items():
        yield f'\n{title}'
        for ratio in ratios:
            yield f'  {ratio.first} / {ratio.second}'
            for (name, mode, batch), result in results.items():
                if name == ratio.first:
                    outcome = _outcome(ratio, result, results[ratio.second, mode, batch])
                    yield f'    {mode:10} batch {batch:<4}{outcome}'


def _from_video(results: Results, batch: int) -> Iterator[str]:
    yield f'\nTraining from video files, batch {batch}'
    for name in (STOCK, FAST):
        result = results[name, 'training', batch]
        if isinstance(result, Missing):
            yield f'  {name:25}{result.reason}'
        else:
            waiting = max(0, 1 - result.step / result.from_video)
            rate = f'{batch / result.from_video:7.1f} clips a second'
            yield f'  {name:25}{rate}, waiting for data {waiting:.0%} of the time'


def _layers(results: Results, layers: dict, batch: int) -> Iterator[str]:
    yield f'\nThe Triton kernel: error, and speed-up over cuDNN at batch {batch}'
    winners: dict[str, list[str]] = {}
    for (name, kind, fusion), result in results.items():
        if name not in layers:
            continue
        label, won = f'  {kind} {fusion:8}{name:11}', winners.setdefault(f'{kind} {fusion}', [])
        if isinstance(result, Missing):
            yield label + result.reason
            continue
        yield (
            f'{label}{result.error:.0e} {"verified" if result.is_verified else "WRONG":9}'
            f'inference {result.inference:5.2f}  training {result.training:5.2f}'
        )
        if result.is_verified and min(result.inference, result.training) > 1:
            won.append(name)
    yield '\nVerified, and faster in both inference and training'
    for label, won in winners.items():
        yield f'  {label:14}{", ".join(won) or "no layer"}'


def is_wrong(result: Any) -> bool:
    return isinstance(result, Verdict) and not result.is_verified


def report(results: Results, layers: dict, batch: int) -> str:
    lines = [*_ratios(results), *_from_video(results, batch), *_layers(results, layers, batch)]
    if any(map(is_wrong, results.values())):
        lines.append('\nThe kernel gave WRONG results. Do not use it, whatever its speed.')
    return '\n'.join(lines)
