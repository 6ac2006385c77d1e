import re

import pytest

from msrf_mmaction.annotations.catalog import Catalog, Clip
from msrf_mmaction.annotations.folders import add_groups_from_folders, read_folders
from msrf_mmaction.core.errors import InputError


def tree(form, groups):
    """Two clips for each class and group."""
    folders = [form.format(c=label, g=group) for label in ('jump', 'walk') for group in groups]
    return [f'{folder}/{i}.mp4' for folder in folders for i in range(2)]


def groups_of(catalog):
    return {clip.group for clip in catalog.subsets['train']}


@pytest.mark.parametrize(
    ('form', 'groups'),
    [
        ('Subject {g}/{c}', {'subject 1', 'subject 2'}),
        ('{c}/person_{g}', {'person_1', 'person_2'}),
        ('train/subject{g}/{c}/take1', {'subject1', 'subject2'}),
        ('subject{g}/{c}/{c}_0{g}', {'subject1', 'subject2'}),
        ('{c}/v_{c}_0{g}', {'v_jump_01', 'v_jump_02', 'v_walk_01', 'v_walk_02'}),
        ('{c}/videos/take{g}', {'take1', 'take2'}),
        ('{c}/videos', {''}),
        ('{c}/{c}', {''}),
    ],
)
def test_names_that_show_the_levels(form, groups):
    catalog = read_folders(tree(form, '12'))
    assert (catalog.classes, groups_of(catalog)) == (['jump', 'walk'], groups)
    assert bool(catalog.notes) == any(groups)


@pytest.mark.parametrize(
    ('form', 'groups', 'right'),
    [
        ('{g}/{c}', ['ann', 'bob'], 'group/class'),
        ('{c}/{g}', ['ann', 'bob'], 'class/group'),
        ('{g}/{c}', ['01', '02'], 'group/class'),
        ('{c}/{g}', ['01', '02'], 'class/group'),
        ('{g}/rgb/{c}', ['s1', 's2'], 'group/any/class'),
    ],
)
def test_an_unclear_tree_offers_both_readings(form, groups, right):
    files = tree(form, groups)
    with pytest.raises(InputError, match=f'--folders {right} +classes jump, walk;') as raised:
        read_folders(files)
    assert len(re.findall('--folders', str(raised.value))) == 2
    catalog = read_folders(files, right)
    assert (catalog.classes, groups_of(catalog)) == (['jump', 'walk'], set(groups))


def test_categories_are_not_taken_for_classes():
    files = [f'{at}/{i}.mp4' for at in ('sport/golf', 'sport/judo', 'music/harp') for i in '12']
    with pytest.raises(InputError, match='classes golf, harp, judo'):
        read_folders(files)
    catalog = read_folders([*files, 'sport/loose.mp4'], 'Any/Class/')
    assert (catalog.classes, groups_of(catalog)) == (['golf', 'harp', 'judo'], {''})
    assert catalog.left_out == [('unlabelled', 'sport/loose.mp4')]


def test_a_stray_subfolder_is_a_group():
    catalog = read_folders([*tree('{c}', '1'), 'jump/gym/1.mp4'])
    assert (catalog.classes, groups_of(catalog)) == (['jump', 'walk'], {'', 'gym'})


@pytest.mark.parametrize(
    'levels', ['', 'person/class', 'group', 'class/class', 'group/group/class']
)
def test_wrong_levels_are_refused(levels):
    with pytest.raises(InputError, match='--folders'):
        read_folders(tree('{g}/{c}', 'ab'), levels)


def test_folders_never_merge_unsaid():
    with pytest.raises(InputError, match=r'2 and 2\.0 are the same number'):
        read_folders(['1/a.mp4', '2/a.mp4', '2.0/a.mp4'])
    catalog = read_folders(['train/2/a.mp4', 'val/02/a.mp4', 'train/Sit/a.mp4', 'train/sit/b.mp4'])
    assert catalog.notes == [
        "The folders '02' and '2' are read as one class.",
        "The folders 'Sit' and 'sit' are read as one class.",
    ]


@pytest.mark.parametrize(
    ('form', 'levels', 'groups'),
    [
        ('{g}/{c}', None, {'ann', 'bob'}),
        ('{c}/{g}', None, {'ann', 'bob'}),
        ('{c}/{g}', 'any', {''}),
        ('all/{c}{g}', None, {''}),
        ('{g}/x{c}', 'group', {'ann', 'bob'}),
    ],
)
def test_a_table_takes_its_groups_from_the_folders(form, levels, groups):
    files = tree(form, ['ann', 'bob'])
    clips = [Clip(file, file, 'jump' if 'jump' in file else 'walk') for file in files]
    catalog = Catalog({'train': [*clips, Clip('gone.mp4', None, 'jump')]}, ['jump', 'walk'])
    add_groups_from_folders(catalog, levels)
    assert groups_of(catalog) == groups | {''}


@pytest.mark.parametrize('levels', ['group/class', 'class/group'])
def test_a_class_called_training_is_no_subset(levels):
    form = levels.replace('group', 'subject{g}').replace('class', '{c}')
    files = [file.replace('jump', 'training') for file in tree(form, '12')]
    assert read_folders(files).classes == ['training', 'walk']


@pytest.mark.parametrize('order', ['{subset}/{label}', '{label}/{subset}'])
@pytest.mark.parametrize(
    'names',
    [
        ('train_set', 'test_set'),
        ('Training Data', 'Testing Videos'),
        ('trainset', 'testset'),
        ('dance-train', 'dance-test'),
    ],
)
def test_subset_folders_in_their_usual_namings(names, order):
    labels = ['sit', 'test drive', 'weight training']
    folders = [order.format(subset=name, label=label) for name in names for label in labels]
    catalog = read_folders([f'{folder}/{i}.mp4' for folder in folders for i in range(2)])
    assert catalog.classes == labels
    assert [names[1] in clip.file for clip in catalog.subsets['test']] == [True] * 6


def test_subset_folders_never_become_classes():
    with pytest.raises(InputError, match='test and train are subsets, not classes'):
        read_folders([f'{subset}/{i}.mp4' for subset in ('train', 'test') for i in range(2)])
