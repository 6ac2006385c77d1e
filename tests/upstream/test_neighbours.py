"""Importing the package beside other libraries. Small packages imitate how the real ones fail."""

import textwrap

import pytest

from tests.support import ROOT, run_python, tiny_config

pytestmark = pytest.mark.slow


def install(folder, name, version, source):
    (folder / name).mkdir()
    (folder / name / '__init__.py').write_text(textwrap.dedent(source))
    record = folder / f'{name}-{version}.dist-info'
    record.mkdir()
    (record / 'METADATA').write_text(f'Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n')


def test_training_beside_a_new_transformers_and_an_old_mmdet(figures, tmp_path):
    install(tmp_path, 'transformers', '5.27.0', '')  # it has none of the names that VindLU imports
    install(tmp_path, 'mmdet', '3.0.0', 'assert False, "MMCV==2.1.0 is used but incompatible."')
    tiny_config(figures, tmp_path / 'run').dump(tmp_path / 'config.py')
    output = run_python(
        """
        import sys
        from msrf_mmaction.cli.main import main
        main(['train', sys.argv[1]])

        import mmaction.models
        print(mmaction.models.backbones.ResNet is mmaction.models.ResNet)
        try:
            mmaction.registry.MODELS.build({'type': 'VindLUVQA'})
        except ImportError as error:
            print(error)
        """,
        tmp_path / 'config.py',
        PYTHONPATH=f'{tmp_path}:{ROOT}',
    )
    assert (tmp_path / 'run/epoch_1.pth').is_file()
    assert '\nTrue\nVindLUVQA does not load beside the installed packages (' in output
