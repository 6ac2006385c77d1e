import pytest
import torch
from mmengine.model import BaseModel
from mmengine.runner import Runner


class Numbers(torch.utils.data.Dataset):
    def __init__(self):
        self.read = []

    def __len__(self):
        return 7

    def __getitem__(self, index):
        self.read.append(index)
        return {'numbers': index}


class Recorder(BaseModel):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(()))
        self.seen = []

    def forward(self, numbers, mode):
        self.seen += numbers
        return {'loss': self.weight**2}


@pytest.mark.parametrize('workers', [0, 1])
@pytest.mark.slow
def test_a_resumed_run_continues_the_order_and_reads_nothing_earlier(workers, tmp_path):
    def train(name, **options):
        runner = Runner(
            Recorder(),
            str(tmp_path / name),
            train_dataloader={
                'dataset': Numbers(),
                'sampler': {'type': 'InfiniteSampler'},
                'batch_size': 2,
                'num_workers': workers,
                'persistent_workers': workers > 0,
            },
            train_cfg={'by_epoch': False, 'max_iters': 8},
            optim_wrapper={'optimizer': {'type': 'SGD', 'lr': 0.1}},
            default_hooks={
                'checkpoint': {'type': 'CheckpointHook', 'by_epoch': False, 'interval': 5}
            },
            randomness={'seed': 1},
            default_scope='mmaction',
            experiment_name=f'{name} with {workers} workers',
            **options,
        )
        return runner.train().seen, runner.train_dataloader.dataset.read

    whole, _ = train('whole')
    rest, read = train('rest', resume=True, load_from=str(tmp_path / 'whole/iter_5.pth'))
    assert len(whole) == 16
    assert rest == whole[10:]
    assert workers or read == rest
