"""What a training step does besides the network: batches, accuracy, logging and `speed`."""

import gc

import pytest
import torch
from mmaction.models import ActionDataPreprocessor, I3DHead
from mmaction.structures import ActionDataSample
from mmengine.dataset import pseudo_collate
from mmengine.logging import MessageHub
from mmengine.runner import Runner, set_random_seed

from msrf_mmaction.core.errors import InputError
from msrf_mmaction.engine.speed import option as speed_option
from msrf_mmaction.engine.speed.device_accuracy import keep_accuracy_on_device
from msrf_mmaction.engine.speed.logged_scalars import DeferredMessageHub
from msrf_mmaction.models import ClipPreprocessor
from msrf_mmaction.models.clip_batches import collate_clips
from tests.support import relative_error, tiny_config

PIXELS = {'mean': [120, 110, 100], 'std': [58, 57, 59], 'format_shape': 'NCTHW'}


def labelled(label):
    return ActionDataSample().set_gt_label(label)


def samples(widths=(9, 9, 9), views=1):
    """As a pipeline gives them."""
    frames = [torch.randint(256, (views, 2, 7, width, 3), dtype=torch.uint8) for width in widths]
    return [
        {'inputs': clip.movedim(-1, 1), 'data_samples': labelled(label)}
        for label, clip in enumerate(frames)
    ]


@pytest.mark.parametrize('collate', [collate_clips, pseudo_collate])
@pytest.mark.parametrize(
    ('batch', 'options'),
    [
        ({}, {}),
        ({'views': 10}, {}),
        ({'widths': (9,)}, {}),
        ({'widths': (9, 5, 8)}, {}),
        ({}, {'to_rgb': True}),
        ({}, {'mean': None}),
        ({}, {'mean': [100], 'std': [50]}),
        ({}, {'blending': {'type': 'MixupBlending', 'num_classes': 4, 'alpha': 8}}),
        ({'views': 2}, {'blending': {'type': 'CutmixBlending', 'num_classes': 4, 'alpha': 8}}),
    ],
)
def test_the_preprocessor_gives_the_stock_values(collate, batch, options):
    results = []
    for kind, join in ((ClipPreprocessor, collate), (ActionDataPreprocessor, pseudo_collate)):
        set_random_seed(1)
        results.append(kind(**PIXELS | options)(join(samples(**batch)), training=True))
    ours, stock = results
    assert ours.keys() == stock.keys()
    assert torch.equal(ours['inputs'], stock['inputs'])
    for mine, theirs in zip(ours['data_samples'], stock['data_samples'], strict=True):
        assert torch.equal(mine.gt_label, theirs.gt_label)


def test_clips_reach_the_backbone_with_channels_last():
    inputs = ClipPreprocessor(**PIXELS)(collate_clips(samples(views=2)))['inputs']
    assert inputs.view(6, 3, 2, 7, 9).is_contiguous(memory_format=torch.channels_last_3d)


@pytest.mark.parametrize('smoothing', [0, 0.1])
@pytest.mark.parametrize('labels', [[2], [0, 3, 3, 1, 2, 0, 1], [torch.rand(4), torch.rand(4)]])
def test_the_head_logs_the_stock_loss_and_accuracy(labels, smoothing):
    head = I3DHead(4, 8, label_smooth_eps=smoothing, topk=(1, 2, 5))
    arguments = torch.randn(len(labels), 4), [labelled(label) for label in labels]
    stock = head.loss_by_feat(*arguments)
    keep_accuracy_on_device(head)
    torch.testing.assert_close(head.loss_by_feat(*arguments), stock, check_dtype=False)


def test_logged_tensors_are_read_in_order_and_saved():
    hub, value = DeferredMessageHub('late'), torch.tensor([1.0])
    hub.update_scalar('a', value)
    hub.update_scalar('a', value.add_(1), count=3)
    hub.update_scalar('a', 3.0)
    hub.update_scalar('a', value.add_(2))
    assert [list(part) for part in hub.get_scalar('a').data] == [[1, 2, 3, 4], [1, 3, 1, 1]]
    hub.update_scalar('b', value)
    assert hub.log_scalars['b'].current() == 4
    hub.update_scalar('c', value)
    assert hub.state_dict()['log_scalars']['c'].current() == 4


@pytest.mark.parametrize('name', ['msrf_demo', 'two_stream_demo'])
@pytest.mark.slow
def test_a_step_never_waits_for_the_device(name, figures, tmp_path, monkeypatch):
    """A meta tensor has no values, so any attempt to read one on the host raises."""
    monkeypatch.chdir(tmp_path)
    options = {'optim_wrapper.clip_grad.max_norm': 40, 'model.cls_head.label_smooth_eps': 0.1}
    cfg = tiny_config(figures, tmp_path, name, **options, speed={})
    cfg.train_dataloader.batch_size = 2  # the last step of an epoch prints the log
    runner = Runner.from_cfg(cfg)
    runner.model.to('meta')
    runner.optim_wrapper = runner.build_optim_wrapper(runner.optim_wrapper)
    runner.param_schedulers = runner.build_param_scheduler(runner.param_schedulers)
    batch = next(iter(runner.train_dataloader))
    runner.call_hook('before_train')
    runner.call_hook('before_train_epoch')
    runner.train_loop.run_iter(0, batch)
    for key in ('train/loss', 'train/grad_norm'):
        with pytest.raises((NotImplementedError, RuntimeError), match='meta'):
            runner.message_hub.get_scalar(key)


@pytest.mark.slow
def test_speed_leaves_a_runner_without_that_key_as_stock(figures, tmp_path):
    for name, options in (('fast', {'speed': {}}), ('plain', {})):
        runner = Runner.from_cfg(tiny_config(figures, tmp_path, experiment_name=name, **options))
        speed_option.SpeedHook().before_train(runner)
        assert (type(runner.message_hub) is MessageHub) == (name == 'plain')
        assert ('loss_by_feat' in vars(runner.model.cls_head)) == (name == 'fast')


@pytest.mark.parametrize(
    ('options', 'persistent', 'stacked'),
    [
        ({'train_dataloader.num_workers': 1}, True, True),
        ({'train_dataloader.persistent_workers': True}, False, True),
        ({'model.data_preprocessor.type': 'ActionDataPreprocessor'}, False, False),
    ],
)
@pytest.mark.slow
def test_loaders_follow_the_preprocessor(options, persistent, stacked, figures, tmp_path):
    loader = Runner.from_cfg(tiny_config(figures, tmp_path, **options)).train_dataloader
    assert loader.persistent_workers == persistent
    assert torch.is_tensor(next(iter(loader))['inputs']) == stacked


@pytest.mark.slow
def test_persistent_workers_end_with_their_runner(figures, tmp_path):
    runner = Runner.from_cfg(tiny_config(figures, tmp_path, **{'train_dataloader.num_workers': 1}))
    (worker,) = iter(runner.train_dataloader)._workers
    del runner
    gc.collect()
    worker.join(30)
    assert worker.exitcode == 0


@pytest.mark.slow
def test_on_a_gpu_only_the_backbone_is_compiled(figures, tmp_path, monkeypatch):
    runner = Runner.from_cfg(tiny_config(figures, tmp_path, speed={'compile': True}))
    compiled = []
    monkeypatch.setattr(speed_option, '_device', lambda runner: torch.device('cuda'))
    monkeypatch.setattr(torch.nn.Module, 'compile', lambda part, **_: compiled.append(part))
    speed_option.SpeedHook().before_train(runner)
    assert compiled == [runner.model.backbone]


@pytest.mark.slow
def test_speed_trains_in_bf16_and_resumes(figures, tmp_path, monkeypatch):
    monkeypatch.setattr(speed_option, 'has_bf16', lambda device: True)
    monkeypatch.delattr(torch.nn.Module, 'compile')  # a CPU must not use it
    speed = {'bf16': True, 'compile': True, 'fused_optimizer': True}
    Runner.from_cfg(tiny_config(figures, tmp_path, speed=speed)).train()
    runner = Runner.from_cfg(
        tiny_config(figures, tmp_path, speed=speed, resume=True, **{'train_cfg.max_epochs': 2})
    )
    dtypes = []
    runner.model.cls_head.register_forward_hook(lambda _, __, scores: dtypes.append(scores.dtype))
    runner.train()
    assert dtypes == [torch.bfloat16, torch.float32]  # validation gives what `msrf predict` will
    assert all(group['fused'] for group in runner.optim_wrapper.optimizer.param_groups)


@pytest.mark.parametrize(
    'optimizer', [{'type': 'SGD', 'momentum': 0.9}, {'type': 'AdamW', 'eps': 1}]
)
@pytest.mark.slow
def test_a_fused_optimiser_takes_the_same_steps(optimizer, figures, tmp_path):
    """Its kernels walk the memory, so they need gradients that are laid out as the weights are."""
    steps = []
    for fused in (False, True):
        cfg = tiny_config(figures, tmp_path, speed={'fused_optimizer': fused})
        cfg.model.backbone.zero_init_residual = False
        cfg.optim_wrapper.optimizer = optimizer | {'lr': 0.01}
        runner = Runner.from_cfg(cfg)
        wrapper = runner.build_optim_wrapper(runner.optim_wrapper)
        before = torch.cat([values.flatten() for values in runner.model.parameters()])
        runner.model.train_step(collate_clips(samples(widths=(40, 40))), wrapper)
        steps.append(torch.cat([values.flatten() for values in runner.model.parameters()]) - before)
    assert relative_error(*steps) < 1e-2


@pytest.mark.slow
def test_a_fused_optimiser_survives_an_overflow_in_its_first_step(figures, tmp_path):
    """Under `--amp` on a GPU the first steps usually overflow, until the loss scale has fallen."""
    cfg = tiny_config(figures, tmp_path, speed={'fused_optimizer': True})
    cfg.optim_wrapper.update(
        type='AmpOptimWrapper', optimizer={'type': 'SGD', 'lr': 0.5, 'momentum': 0.9}
    )
    cfg.optim_wrapper.optimizer.weight_decay = 0
    runner = Runner.from_cfg(cfg)
    wrapper = runner.build_optim_wrapper(runner.optim_wrapper)
    wrapper.loss_scaler = torch.amp.GradScaler('cpu')
    bias = runner.model.cls_head.fc_cls.bias
    before = bias.detach().clone()
    wrapper.update_params(bias.sum() * torch.inf)
    assert not wrapper.optimizer.state  # it would be uninitialised memory
    wrapper.update_params(bias.sum())
    torch.testing.assert_close(bias.detach(), before - 0.5)


@pytest.mark.parametrize(
    ('options', 'message'),
    [
        ({'speed': True}, 'speed takes'),
        ({'speed.fp16': True}, 'speed takes'),
        ({'speed.fused_optimizer': True, 'optim_wrapper.optimizer.type': 'RMSprop'}, 'RMSprop'),
    ],
)
@pytest.mark.slow
def test_a_wrong_speed_is_refused(options, message, figures, tmp_path):
    with pytest.raises(InputError, match=message):
        Runner.from_cfg(tiny_config(figures, tmp_path, **options)).train()
