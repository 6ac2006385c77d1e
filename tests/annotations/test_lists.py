import pytest
from hypothesis import given
from hypothesis import strategies as st

from msrf_mmaction.annotations.label_maps import classes_among, read_label_map
from msrf_mmaction.annotations.lists import Entry, format_csv_list, format_list, read_list
from msrf_mmaction.annotations.tables import text_files
from msrf_mmaction.core.errors import InputError

A, B = 'run/café clip [1] (copy).mp4', 'jump, high; far 2.AVI'


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding='utf-8'):
        path = tmp_path / 'list.txt'
        path.write_bytes(text.encode(encoding))
        return path

    return save


@pytest.mark.parametrize(
    'text',
    [
        f'{A} 0\n{B} 12\n',
        f'\ufeff{A} 0\r\n\r\n  {B}   12  \r\n\r\n',
        f'{A} 0\r{B} 12',
        f'{A}\t0\n{B}\t12\t\n',
        f'{A},0\n,\n{B}, 12\n',
        f'{A};0\n{B} 12\n',
        f'"{A}","0"\n"{B}" ,"12"\n',
        f"'{A}' 0\n\u201c{B}\u201d 12\n",
        f'{A} 0.0\n# old.mp4 3\n#later\n{B} 012\n',
        f'{A} 0.000e+00\n{B} 1.200e+01\nTotal 12\n',
        f'Split 1\nvideo label\n{A} 0\n{B} 12\n',
        f'label video\n0 "{A}"\n12 "{B}"\n',
        f'video label split\n{A} 0 train\n{B} 12 train\n',
        f'Datei;Klasse\n{A};0\n{B};12\n',
        f'0,1\n{A},0\n"{B}",12\n',
        f'Videos, spring 2024\n\nFile Name,Class\n{A},0\n{B},12\n',
        f'sep=;\nID;Label;Path\n7;0;{A}\n;;\nID;Label;Path\n8;12;"{B}"\n',
        f'label,Datei\n0,{A}\n12,"{B}"\n',
        f',video,notes,label\n0,{A},"two\nlines",0\n1,"{B}",,12\n',
        f'video,label\n{A} 0\n{B}\t12\n',
        f'```\n{A} 0\n{B} 12\n```\n',
        f'```csv\nvideo,label\n{A},0\n"{B}",12\n```\n',
        f'Clips of 2024\n{A} 0\n{B} 12\n',
    ],
)
def test_every_spelling_gives_the_same_list(saved, text):
    assert [entry[1:3] for entry in read_list(saved(text))] == [(A, (0,)), (B, (12,))]


@pytest.mark.parametrize(
    ('text', 'options', 'expected'),
    [
        ('clip one 3\nclip2 4', {}, [('clip one', (3,)), ('clip2', (4,))]),
        ('first 3\nb.mp4 4', {}, [('first', (3,)), ('b.mp4', (4,))]),
        ('first 1234\nsecond 4', {}, [('first', (1234,)), ('second', (4,))]),
        ('001 3\n002 4', {}, [('001', (3,)), ('002', (4,))]),
        ('001 3\nb.mp4 4', {}, [('001', (3,)), ('b.mp4', (4,))]),
        ('take 2.mp4\nb.mp4 -1', {}, [('take 2.mp4', ()), ('b.mp4', ())]),
        ('#1 goal.mp4 3', {}, [('#1 goal.mp4', (3,))]),
        ('a.mp4:3', {'delimiter': ':'}, [('a.mp4', (3,))]),
        ('a 1.mp4 1 2\nb,3,4', {'multi_class': True}, [('a 1.mp4', (1, 2)), ('b', (3, 4))]),
    ],
)
def test_lists_that_stock_reads_and_their_neighbours(saved, text, options, expected):
    assert [entry[1:3] for entry in read_list(saved(text), **options)] == expected


@pytest.mark.parametrize(
    ('text', 'message'),
    [
        ('', 'lists no videos'),
        ('\n,\nvideo,label\n', 'lists no videos'),
        ('a.mp4 0\n\nb.mp4 jump', "line 3: .*'jump'"),
        ('a.mp4 -2', 'line 1'),
        ('a.mp4 1.5', 'line 1'),
        ('a.mp4 300 1', 'line 1: .*2 numbers'),
        ('video,class,action\na.mp4,0,1', "line 1: 'class' and 'action'"),
        ('video,label\n,1', 'line 2: the row names no video'),
        ('video,label,split\na.mp4,0,train\nb.mp4,0,test', 'line 3: .*mixes'),
        ('video,label,note\na.mp4,0,"oops\nb.mp4,1,x\n', 'line 2: a quote'),
        ('a.mp4 0\n' + 'x' * 20_000, 'line 2: .*10,000'),
    ],
)
def test_faults_name_the_file_and_line(saved, text, message):
    with pytest.raises(InputError, match=rf'list\.txt.*{message}'):
        read_list(saved(text))


@pytest.mark.parametrize('encoding', ['cp1252', 'utf-8', 'utf-8-sig', 'utf-16'])
@pytest.mark.parametrize('word', ['é', 'ä', 'ñ', '€', '½', '\xd7', 'Größe', 'œuf', 'l\u2019été'])
def test_a_spreadsheets_encodings_are_read_however_short_the_file(saved, word, encoding):
    assert read_label_map(saved(word, encoding)) == {0: word}
    late = 'a.mp4\t0\r\n' * 300 + f'{word}.mp4\t1\r\n'
    assert read_list(saved(late, encoding))[-1][:3] == (301, f'{word}.mp4', (1,))


@pytest.mark.parametrize(
    'data',
    [
        'прыжок.mp4 0'.encode('cp1251'),
        '跳跃.mp4 0'.encode('gbk'),
        'a.mp4 0'.encode('utf-16-le'),
        'é.mp4 0\n'.encode() + 'è.mp4 1'.encode('cp1252'),
    ],
)
def test_other_encodings_are_refused_and_not_garbled(tmp_path, data):
    (tmp_path / 'list.txt').write_bytes(data)
    with pytest.raises(InputError, match=r'list\.txt.*Save it as UTF-8'):
        read_list(tmp_path / 'list.txt')


@pytest.mark.parametrize(
    ('name', 'data', 'kind'),
    [
        ('a.json', b'[]', 'JSON'),
        ('a.txt', b'\xef\xbb\xbf[\n {"video": "a.mp4", "label": 0}]', 'JSON'),
        ('a.txt', b'["run", "sit"]', 'JSON'),
        ('a.txt', b'<?xml version="1.0"?>\n<annotations/>', 'XML'),
        ('a.EAF', b'<?xml version="1.0"?>\n<ANNOTATION_DOCUMENT/>', 'ELAN'),
        ('a.csv', b'PK\x03\x04\x14\x00\xff', 'xlsx'),
        ('a.txt', b'1\n00:00:01,000 --> 00:00:02,000\nrun\n', 'SRT'),
    ],
)
@pytest.mark.parametrize('read', [read_list, read_label_map])
def test_other_formats_are_refused_by_name(tmp_path, read, name, data, kind):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=f'{name} is .*{kind}.* not supported'):
        read(tmp_path / name)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / 'huge.txt').open('wb') as file:
        file.truncate(text_files.MAX_BYTES + 1)
    with pytest.raises(InputError, match=r'huge\.txt is larger'):
        read_list(tmp_path / 'huge.txt')


pieces = st.sampled_from([*'a1 #"\',;|\t./é\\', '.mp4', 'video', 'label'])
names = st.lists(pieces, max_size=7).map(lambda parts: ''.join(parts) + '.mp4')


@given(st.lists(st.tuples(names, st.integers(0, 700)), min_size=1, max_size=8))
def test_written_lists_read_back(tmp_path_factory, videos):
    path = tmp_path_factory.getbasetemp() / 'written.txt'
    path.write_text(format_list(videos))
    assert [(entry.video, *entry.labels) for entry in read_list(path)] == videos


def test_ordinary_names_are_written_without_quotes():
    assert format_list([('a/(x),y;z!.avi', 0), (A, 1)]) == f'a/(x),y;z!.avi 0\n{A} 1\n'


@pytest.mark.parametrize(
    ('text', 'first'),
    [
        ('run\n3 point shot\n"sit, slowly"\n', 0),
        ('1 run\r\n2 3 point shot\r\n3 sit, slowly\r\n', 1),
        ('id,name\n0,run\n\n1,3 point shot\n2,"sit, slowly"\n', 0),
        ('name,id\nrun,0\n3 point shot,1\n"sit, slowly",2\n', 0),
        ('Class\nrun\n3 point shot\nsit, slowly\n', 0),
        ('Gym study,,\n,,\n"Class name",,\nrun\n3 point shot\nsit, slowly\n', 0),
        ('Classes\nMay 2025\n\nlabel\nrun\n3 point shot\nsit, slowly\n', 0),
        ('Gym study\n\nid,name\n0,run\n1,3 point shot\n2,"sit, slowly"\n', 0),
        ('id,name\n0.0,run\n1.0,3 point shot\n2.0,sit, slowly\n', 0),
        ('run;1.0\n3 point shot;2.0\nsit, slowly;3.0\n', 1),
    ],
)
def test_label_maps(saved, text, first):
    names = dict(enumerate(['run', '3 point shot', 'sit, slowly'], first))
    assert read_label_map(saved(text)) == names
    assert read_label_map(saved(text), known=['run']) == names


@pytest.mark.parametrize(
    'names', [('01 jump', '02 kick'), ('#1 fan', 'a, b, 3'), ('class', 'x "y"'), ('a: 5', 'b: 7')]
)
def test_known_classes_are_read_literally(saved, names):
    assert read_label_map(saved('\n'.join(names)), names) == dict(enumerate(names))


@pytest.mark.parametrize('known', ['hello', 'name'])
def test_a_known_class_is_no_title_or_header(saved, known):
    assert read_label_map(saved('hello\nname\nyes'), [known]) == {0: 'hello', 1: 'name', 2: 'yes'}


@pytest.mark.parametrize('text', ['', 'run\nRun', '0 run\n2 sit', '0 run\n1 sit\nlie'])
def test_unclear_label_maps_are_refused(saved, text):
    with pytest.raises(InputError, match=r'list\.txt'):
        read_label_map(saved(text))


@pytest.mark.parametrize(
    'text',
    [
        '0,run,seen\n1,sit,new',
        'run;0;seen\nsit;1;new',
        'id,name,note\n0,run,\n1,sit,new',
        'label,Remarks\nrun,seen\nsit,new',
    ],
)
def test_another_column_never_joins_the_class_names(saved, text):
    with pytest.raises(InputError, match=r'line 1: .*Remove the other columns'):
        read_label_map(saved(text))


def test_spellings_of_a_class_are_one_class():
    labels = ['jump rope', 'Jump_Rope.', 'jump rope', 'Zumba', '10', '2', '2.0']
    labels.append('\uff4a\uff55\uff4d\uff50\u3000rope')  # full-width, as East Asian keyboards type
    assert classes_among(labels) == ['2', '10', 'jump rope', 'Zumba']


@pytest.mark.parametrize(
    'name', [A, B, '=1+1.mp4', ' a.mp4', '# 1.mp4', 'say "hi".mp4', 'frames/1']
)
def test_groups_and_times_survive_a_csv_list(saved, name):
    rows = [Entry(2, name, (0, 3), '1', (0.0, 1.5)), Entry(3, name, (), '2', (1.5, 4.0))]
    text = format_csv_list(rows)
    assert '"=' not in text
    read = read_list(saved(text), multi_class=True)
    assert [row._replace(video=row.video.removeprefix('./')) for row in read] == rows


@pytest.mark.parametrize('times', ['2,1', '1,', '0:01,0:02', '-1,2', '0,inf'])
def test_a_list_needs_times_in_seconds(saved, times):
    with pytest.raises(InputError, match='line 2: expected a start and a later end'):
        read_list(saved(f'video,label,start,end\na.mp4,0,{times}'))
