import re
from pathlib import Path

from setuptools import find_packages, setup

setup(
    name='msrf_mmaction',
    version=re.search(r"__version__ = '(.+)'", Path('msrf_mmaction/__init__.py').read_text())[1],
    description='MSRFNet and two-stream dilated action recognition for MMAction2',
    python_requires='>=3.11',
    packages=find_packages(include=['msrf_mmaction*']),
    # msrf_mmaction/configs and model-index.yml are links, so that wheels carry them.
    package_data={
        'msrf_mmaction': [
            'configs/**/*.py',
            'plans/*',
            'model-index.yml',
            'py.typed',
            'apis/report/*.html',
        ]
    },
    install_requires=[
        'av>=18.1',
        'cachetools',
        'charset-normalizer>=3.4',
        'defusedxml',
        'filelock>=4',  # closes its locks in forked data workers
        'huggingface_hub',
        'importlib_metadata',  # MMAction2 imports it without declaring it
        'jinja2',
        'matplotlib>=3.6',
        'mmaction2==1.2.0',
        'mmcv-lite>=2.1,<2.2',
        'mmengine>=0.10.7,<0.12',
        'numba>=0.61',
        'openpyxl>=3.1',
        'packaging',
        'pyyaml',
        'safetensors',
        'scipy',
        'setuptools<82',  # mmengine needs pkg_resources
        'tabulate',
        'timm>=1.0',
        'tqdm',
        'torch>=2.6',
        'torchvision',  # mmengine resolves torchvision:// through it
    ],
    extras_require={
        'dev': [
            'build',
            'hypothesis',
            'import-linter',
            'markdown-it-py',
            'mypy',
            'pytest',
            'pytest-xdist',
            'ruff',
            'tensorboard',
            'types-cachetools',
            'types-tabulate',
        ],
        'export': ['onnx', 'onnxruntime'],
        # The last three are for mmpose, which installs only with --no-deps: see docs/poses.md.
        'poses': ['onnxruntime', 'rtmlib>=0.0.16,<0.1', 'json_tricks', 'munkres', 'six'],
    },
    entry_points={'console_scripts': ['msrf = msrf_mmaction.cli.main:main']},
)
