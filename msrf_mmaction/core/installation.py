"""Checks which dependencies are installed and load. It works even when none of them loads."""

import importlib
import platform
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import metadata
from typing import Literal, NamedTuple

from .errors import short_message


class Finding(NamedTuple):
    name: str
    detail: str
    status: Literal['ok', 'note', 'FAULT'] = 'ok'
    advice: str = ''


_OPENCV = [f'opencv{a}-python{b}' for a in ('', '-contrib') for b in ('', '-headless')]
# A module, and the distributions that can provide it. Later ones import earlier ones.
_REQUIRED = {
    'numpy': ['numpy'],
    'torch': ['torch'],
    'torchvision': ['torchvision'],
    'cv2': _OPENCV,
    'av': ['av'],
    'decord': ['decord'],
    'numba': ['numba'],
    'yaml': ['pyyaml'],
    'pkg_resources': ['setuptools'],
    **{name: [name] for name in ('scipy', 'safetensors', 'huggingface_hub', 'filelock', 'tqdm')},
    **{name: [name] for name in ('packaging', 'importlib_metadata', 'mmengine')},
    'mmcv': ['mmcv-lite', 'mmcv'],
    'mmaction': ['mmaction2'],
}
_OPTIONAL = {
    'onnx': (['onnx'], 'msrf export'),
    'onnxruntime': (['onnxruntime', 'onnxruntime-gpu'], 'msrf export and msrf poses'),
    'rtmlib': (['rtmlib'], 'msrf poses, and two-stream prediction without --skeletons'),
}
HEADLESS_OPENCV = (
    f'pip uninstall -y {" ".join(_OPENCV)} && '
    'pip install --force-reinstall --no-deps opencv-contrib-python-headless'
)


def installed(distributions: Sequence[str]) -> dict[str, str]:
    versions = {}
    for name in distributions:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def _requirement(distribution: str, version: str | None) -> tuple[str, bool]:
    """Our requirement on a distribution, and whether `version` meets it."""
    with suppress(ImportError):  # `packaging` or our own metadata may be missing
        from packaging.requirements import Requirement

        for requirement in map(Requirement, metadata.requires('msrf_mmaction') or []):
            if requirement.name == distribution:
                fits = version is None or requirement.specifier.contains(version, prereleases=True)
                return f'{distribution}{requirement.specifier}', fits
    return distribution, True


def _check_package(module: str, distributions: Sequence[str], needed_for: str = '') -> Finding:
    versions = installed(distributions)
    name = next(iter(versions), distributions[0])
    wanted, fits = _requirement(distributions[0], versions.get(name))
    wanted = wanted.replace(distributions[0], name)
    detail = versions.get(name, 'version unknown')
    if len(versions) > 1:
        detail += f', beside {", ".join(list(versions)[1:])}'
    if not fits:
        return Finding(name, f'{detail}, but we need {wanted}', 'FAULT', f"pip install '{wanted}'")
    try:
        importlib.import_module(module)
    except Exception as error:  # a broken package can raise anything
        severity: Literal['note', 'FAULT'] = 'note' if needed_for else 'FAULT'
        if versions:
            detail += f' does not load ({short_message(error)})'
            advice = f"pip install --force-reinstall --no-deps '{name}=={versions[name]}'"
        else:
            detail, advice = 'not installed', f"pip install '{wanted}'"
        purpose = f'; needed for {needed_for}' if needed_for else ''
        advice = HEADLESS_OPENCV if module == 'cv2' else advice
        return Finding(name, detail + purpose, severity, advice)
    return Finding(name, detail)


def check_packages() -> Iterator[Finding]:
    yield Finding('Python', f'{platform.python_version()} on {platform.platform()}')
    yield Finding('msrf_mmaction', installed(['msrf_mmaction']).get('msrf_mmaction', 'from source'))
    broken = False
    for module, distributions in _REQUIRED.items():
        finding = _check_package(module, distributions)
        if broken and module != 'cv2' and 'does not load' in finding.detail:
            finding = finding._replace(advice='Fix the faults above first.')
        broken |= finding.status == 'FAULT'
        yield finding
    for module, (distributions, needed_for) in _OPTIONAL.items():
        yield _check_package(module, distributions, needed_for)


def as_text(title: str, findings: Sequence[Finding]) -> str:
    lines, width = [title], max([22, *(len(finding.name) for finding in findings)])
    for name, detail, status, advice in findings:
        lines.append(f'  {status:<5}  {name:<{width}} {detail}')
        if advice:
            lines.append(f'{"":<{width + 10}}-> {advice}')
    return '\n'.join(lines)
