"""What `msrf prepare` makes of a user's own table and label map."""

import shlex
from pathlib import Path

import pytest

from msrf_mmaction.annotations.catalog import labels_by_sample
from msrf_mmaction.annotations.label_maps import read_label_map
from msrf_mmaction.annotations.reading import name_classes, read_catalog
from msrf_mmaction.core.errors import InputError

FILES = ['a.mp4', 'b.mp4', 'c.mp4', 'd.mp4']


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(name, text):
    Path(name).write_text(text, encoding='utf-8')
    return Path(name)


def read(table, label_map=None, columns=None, **options):
    catalog = read_catalog(FILES, [saved('t.csv', table)], columns or {}, **options)
    name_classes(catalog, label_map and saved('map.txt', label_map))
    return catalog


def labels(catalog):
    return [clip.label for clip in catalog.subsets['train']]


def table_of(cells, header='video,label\n'):
    return header + ''.join(f'{file},"{cell}"\n' for file, cell in zip(FILES, cells, strict=False))


def with_columns(headings, cells):
    return f'video,label,{headings}\na.mp4,run,{cells}\nb.mp4,sit,{cells}'


@pytest.mark.parametrize(
    ('table', 'columns'),
    [
        (with_columns('Begin (s),fps', '1,25'), ['Begin (s)']),
        (with_columns('Anfang,Ende', '10,20'), ['Anfang', 'Ende']),
        (with_columns('开始,结束', '10,20'), ['开始', '结束']),
        (with_columns('ab,duration', '10,20'), ['ab', 'duration']),
        (with_columns('x,y', '2024-05-01 10:00:01,2024-05-01 10:00:09'), ['x', 'y']),
        (with_columns('frame_no', '120'), ['frame_no']),
        (with_columns('frames', '10-20'), ['frames']),
        ('video,label,Bild\na.mp4,run,120\nb.mp4,sit,45', ['Bild']),
        (with_columns('when', '0:12'), ['when']),
        (with_columns('moment', 'from 2 to 9'), ['moment']),
        (with_columns('wann', '"1,5"'), ['wann']),
        (with_columns('part', '"[2, 9]"'), ['part']),
        (with_columns('tricks', '"[{""start"": 1, ""end"": 5}]"'), ['tricks']),
        (with_columns(',', '10,20'), ['3', '4']),
        (with_columns('label_2', 'talk'), ['label_2']),
        ('video,label,p,q\na.mp4,run,NA,NA\nb.mp4,sit,3s,5s', ['p', 'q']),
        ('video,label\na.mp4,run\nb.mp4,sit,3,4', ['3', '4']),
        ('video label\na.mp4 run\nb.mp4 sit 3 4', ['3', '4']),
        ('a.mp4  run  -1  -1\nb.mp4  sit  3  9', ['3', '4']),
        ('a.mp4 run\nb.mp4 sit 0:03', ['3']),
        ('a.mp4 0.5 2.5 run\nb.mp4 3 9 sit', ['2', '3']),
        ('Datei;Klasse;von;bis\na.mp4;run;1;2\nb.mp4;sit;3;4', ['3', '4']),
    ],
)
def test_possible_times_stop_until_the_offered_option_is_given(table, columns):
    with pytest.raises(InputError, match=r't\.csv, line \d') as caught:
        read(table)
    assert shlex.split(str(caught.value).partition('--ignore-columns')[2]) == columns
    catalog = read(table, ignore_columns=columns)
    assert labels(catalog) == ['run', 'sit']


def test_a_start_and_an_end_are_spans_unless_they_are_ignored():
    table = with_columns('onset,offset', '1,2')
    assert [clip.times for clip in read(table).clips()] == [(1, 2)] * 2
    assert not read(table, ignore_columns=['onset', 'offset']).has_spans


@pytest.mark.parametrize(
    'table',
    [
        'video,label,Zeile\na.mp4,run,1\nb.mp4,sit,2',
        'video,label,verified\na.mp4,run,1\nb.mp4,sit,0',
        ',video,label\n4,a.mp4,run\n17,b.mp4,sit',
    ],
)
def test_row_numbers_and_flags_are_not_times(table):
    assert labels(read(table)) == ['run', 'sit']


@pytest.mark.parametrize('header', ['', 'video label\n'])
@pytest.mark.parametrize(
    'cells',
    [
        ['walk ann', 'walk bob', 'jump ann', 'jump bob'],
        ['walk ann', 'walk bob', 'jump cy', 'jump dee'],
        ['walk ann', 'walk ann', 'jump ann', 'sit bob'],
        ['walk hall ann', 'walk yard bob', 'jump rope hall ann'],
        ['walk ann', 'walk', 'jump'],
    ],
)
def test_a_further_column_after_a_space_does_not_join_the_class(header, cells):
    rows = list(zip(FILES, cells, strict=False))
    bare = header + '\n'.join(f'{file} {cell}' for file, cell in rows)
    with pytest.raises(InputError, match=f"'{cells[0]}' may be .*a further column"):
        read(bare)
    assert labels(read(bare, '\n'.join(set(cells)))) == cells
    for form in ('{} "{}"', '{}, {}'):
        assert labels(read('\n'.join(form.format(*row) for row in rows))) == cells


@pytest.mark.parametrize(
    'cells',
    [
        ['jump rope', 'sit down', 'wave hands'],
        ['playing guitar', 'playing piano'],
        ['kick', 'kick ball', 'kick ball'],
    ],
)
def test_class_names_of_several_words_need_no_quotes(cells):
    assert labels(read('\n'.join(map('{} {}'.format, FILES, cells)))) == cells


def test_a_number_that_tells_a_videos_rows_apart_may_be_a_time():
    with pytest.raises(InputError, match="'Bild' may hold times"):
        read('video,label,Bild\na.mp4,run,1\na.mp4,run,2\nb.mp4,sit,1')


@pytest.mark.parametrize(
    ('headings', 'cells'),
    [
        ('notes', 'seen 2 times'),
        ('duration', '3.5'),
        ('id,age,fps,confidence', '7,31,29.97,0.9'),
        ('recorded,room', '2024-05-01,12'),
        ('created_at,updated_at,lead_time', '2024-05-01T10:00Z,2024-05-01T10:01Z,2.5'),
    ],
)
def test_other_columns_are_named_in_a_note(headings, cells):
    catalog = read(with_columns(headings, cells))
    assert labels(catalog) == ['run', 'sit']
    [note] = catalog.notes
    assert ', '.join(map(repr, headings.split(','))) in note


def test_an_ignored_column_has_no_role_and_no_note():
    table = 'video,class,action,subject\na.mp4,0,run,ann\nb.mp4,1,sit,ann'
    catalog = read(table, ignore_columns=['Class', 'subject'])
    assert [clip[2:4] for clip in catalog.subsets['train']] == [('run', ''), ('sit', '')]
    assert catalog.notes == []
    with pytest.raises(InputError, match="no column 'onset'"):
        read(table, ignore_columns=['class', 'onset'])


@pytest.mark.parametrize(
    ('table', 'message'),
    [
        ('a.mp4 0\nb.mp4 1 30', 'line 2: .*further labels'),
        ('a.mp4,run\nb.mp4,run talk\nc.mp4,sit\nd.mp4,sit talk', 'line 2: .*several labels'),
        ('a.mp4 run\nb.mp4 run talk\nc.mp4 sit\nd.mp4 sit talk', 'line 2: .*several labels'),
        ('video label notes\na.mp4 run too dark', "line 2: .*'dark' is under no heading"),
        ('video,onset\na.mp4,3\nb.mp4,9', "'onset' may hold times"),
        ('video,sit,run,hop\na.mp4,1,0,0\nb.mp4,0,1,1', "'sit', 'run', 'hop' seem to mark classes"),
    ],
)
def test_numbers_and_further_labels_become_no_class(table, message):
    with pytest.raises(InputError, match=message):
        read(table)


@pytest.mark.parametrize(
    'cell',
    [
        *('eat,talk', 'run, talk', 'run/sit', 'run sit'),
        *(
            'run and sit',
            '0 1',
            'run 2 9',
            'run 2-9',
            'run 0:12',
            'run 2s',
            '1.5',
            '#N/A',
            '-1',
        ),
    ],
)
def test_an_unclear_label_is_a_class_only_if_the_label_map_lists_it(cell):
    table = table_of(['run', 'sit', cell])
    with pytest.raises(InputError, match=r'line 4: .*may be .*--label-map'):
        read(table)
    assert labels(read(table, f'run\nsit\n{cell}')) == ['run', 'sit', cell]


@pytest.mark.parametrize(
    'table',
    [
        *(
            table_of(['run', 'sit', cell])
            for cell in ('run|sit', 'run; sit', 'run,sit', 'run, sit')
        ),
        table_of(['run', 'sit', 'run+sit']),
        table_of(["['run']", "['sit']", "['run', 'sit']"]),
        table_of(['0', '1', '0 1']),
        'a.mp4 0\nb.mp4 1\nc.mp4 0 1',
        'a.mp4,run\nb.mp4,sit\nc.mp4,run,sit',
        'a.mp4,run\nc.mp4,run\nb.mp4,sit\nc.mp4,sit',
    ],
)
def test_several_labels_for_a_video(table):
    catalog = read(table, 'run\nsit')
    assert list(labels_by_sample(catalog.clips()).values()) == [['run'], ['sit'], ['run', 'sit']]
    assert catalog.is_multi_label
    assert len(read(table).classes) == 2


def test_a_label_map_keeps_a_joined_label_whole():
    cells = ['run', 'sit', 'run|talk']
    catalog = read(table_of(cells), '\n'.join(cells))
    assert (labels(catalog), catalog.is_multi_label) == (cells, False)


@pytest.mark.parametrize(
    'cells',
    [
        ['kick', 'kick ball', '3 point shot', 'sit, slowly'],
        ['walk', 'walk fast', 'run', 'run fast'],
        ['class 1', 'class 2', 'push/pull', 'clean and jerk'],
    ],
)
def test_ordinary_class_names_are_kept(cells):
    assert labels(read(table_of(cells))) == cells


@pytest.mark.parametrize('word', ['name', 'action', 'set'])
@pytest.mark.parametrize('suffix', ['', '.mp4'])
def test_a_first_row_whose_class_looks_like_a_heading_is_a_row(word, suffix):
    assert labels(read(f'a{suffix},{word}\nb{suffix},yes')) == [word, 'yes']


def test_a_total_under_another_column_is_no_row():
    assert labels(read('label,video\nrun,a.mp4\nsit,b.mp4\nTotal,')) == ['run', 'sit']


def test_a_title_with_the_words_of_a_header_splits_no_class_name():
    assert labels(read('Video label list\na.mp4 jump rope\nb.mp4 sit')) == ['jump rope', 'sit']


def test_a_chosen_column_has_no_other_role():
    assert labels(read('id,name\na,run\nb,sit', columns={'label': 'name'})) == ['run', 'sit']


@pytest.mark.parametrize(
    ('numbers', 'label_map', 'expected'),
    [
        ([3, 1, 2], 'walk\njump\nwave', ['wave', 'walk', 'jump']),
        ([3, 2], 'Class\nwalk\njump\nwave', ['wave', 'jump']),
        ([0, 1], 'walk\njump\nwave', ['walk', 'jump']),
        ([1, 2], '0 walk\n1 jump\n2 wave', ['jump', 'wave']),
        ([0, 1, 2], 'name\nhello\nyes', ['name', 'hello', 'yes']),
        ([1, 2, 3], 'hello\nname\nyes', ['hello', 'name', 'yes']),
        ([0, 1, 2], 'book\nclass\nyes', ['book', 'class', 'yes']),
        ([0, 1], 'name\nhello\nyes', ['hello', 'yes']),
    ],
)
def test_label_numbers_get_their_names(numbers, label_map, expected):
    assert labels(read(table_of(numbers), label_map)) == expected


@pytest.mark.parametrize(
    ('numbers', 'label_map', 'message'),
    [
        ([1, 2], 'walk\njump\nwave', 'from 0 or from 1'),
        ([0, 3], 'walk\njump\nwave', "lacks the class '3'"),
        ([0, 1], 'hello\nname\nyes\nno', "line 2: 'name' may be a header or a class"),
    ],
)
def test_unclear_label_numbers_stop(numbers, label_map, message):
    with pytest.raises(InputError, match=message):
        read(table_of(numbers), label_map)


@pytest.mark.parametrize(
    ('text', 'known', 'expected'),
    [
        ('hello\nname\nyes', [], ['hello', 'name', 'yes']),
        ('name\nyes', [], ['name', 'yes']),
        ('hello\nname\nyes\nno', ['yes'], ['hello', 'name', 'yes', 'no']),
        ('name\nyes\nno', ['yes'], ['yes', 'no']),
        ('Signs\nname\nyes\nno', ['yes', 'no'], ['yes', 'no']),
    ],
)
def test_name_is_a_header_only_where_the_known_classes_show_it(text, known, expected):
    assert list(read_label_map(saved('map.txt', text), known).values()) == expected
