import datetime
import json

import numpy as np
import openpyxl
import pytest

from msrf_mmaction.annotations.spans import are_whole_clips, read_spans
from msrf_mmaction.core.errors import InputError
from msrf_mmaction.core.spreadsheets import write_csv

WALK = [('a.mp4', 'walk', 2, 62.5)]


def frame_times(video):
    """Each video has 1,000 frames in 100 seconds, but slow.mp4's first frame lasts 5 seconds."""
    if not video.startswith(('a', 'b', 'v_c', 'slow')):
        return []
    times = np.arange(1001) / 10
    return np.where(times > 0, times + 4.9, 0) if video == 'slow.mp4' else times


@pytest.fixture
def read(tmp_path):
    def read(content, name='events.csv', **options):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / name).write_text(text)
        return read_spans(tmp_path / name, frame_times, **options)

    return read


def plain(spans):
    return [(s.video, s.label, *(t and round(t, 6) for t in (s.start, s.end))) for s in spans]


@pytest.mark.parametrize(
    'text',
    [
        'video,label,start,end\na.mp4,walk,2,62.5',
        'From start to end\n\nFile name;Action;Onset;Offset\na.mp4;walk;2,0;62,5\nTotal;1',
        'video label start end\na.mp4 walk 2 62.5',
        'Stop time\tStart time\tEvent\tRecording\tid\n1:02.5\t0:02\twalk\ta.mp4\t7',
        'video,label,from,to\na.mp4,walk,"00:00:02,000","00:01:02,500"',
        'video,label,in,out\na.mp4,walk,00:00:02:00,00:01:02:05',
        'video,label,start_ms,end_ms\na.mp4,walk,"2,000",62500',
        'video,label,start,end\na.mp4,walk,2 s,62500ms',
        'video;label;start_ms;end_ms\na.mp4;walk;2 000;62.500,0',
        'video,label,start_frame,end_frame\na.mp4,walk,20,624',
        'video,label,Start (s),Duration (s)\na.mp4,walk,2,60.5',
        'video,label,Begin Time - ss.msec,End Time - ss.msec\na.mp4,walk,2.000,62.500',
        'video_id,start_frame,stop_frame,start_timestamp,stop_timestamp,verb,verb_class\n'
        'a.mp4,120,3750,00:00:02.00,00:01:02.50,walk,3',
        '{"video": "a.mp4", "label": "walk", "start": 2, "end": 62.5, "score": 0.9}',
        '[{"video": "a.mp4", "label": "walk", "start": 2, "end": 62.5}]',
    ],
)
def test_every_way_to_write_a_span_gives_seconds(read, text):
    assert plain(read(text)) == WALK


@pytest.mark.parametrize(
    'text',
    [
        'start,end,label\n2,62.5,walk',
        '2.000000\t62.500000\twalk',
        'gait\t\t00:00:02.000\t2.0\t00:01:02.500\t62.5\t00:01:00.500\t60.5\twalk',
        'gait\t\t2000\t62500\t60500\twalk',
        'Begin Time - msec\tEnd Time - msec\thands\tgait\n2000\t62500\t\twalk',
    ],
)
def test_a_file_that_names_no_video_is_named_after_it(read, text):
    assert plain(read(text, 'a.txt')) == [('a', 'walk', 2, 62.5)]


@pytest.mark.parametrize(
    'text',
    [
        'a.mp4 0\nb.mp4 1',
        'a\t1\t2\t3\nb\t1\t4\t5',
        'video,label,duration\na.mp4,walk,3',
        'video,label,from,to\na.mp4,walk,hall,door',
        'id,actions\na,walk',
        'label,youtube_id,time_start,time_end,split\nwalk,abc,10,20,val',
    ],
)
def test_tables_of_whole_clips_are_left_to_their_own_readers(read, text):
    assert read(text) is None


def test_ignored_times_are_not_read(read):
    assert read('video,label,start,end\na.mp4,walk,1,2', ignore_columns=['start', '4']) is None


def test_frames_follow_the_videos_own_times_unless_a_rate_is_given(read):
    text = 'video,label,first frame,last frame\nslow.mp4,walk,1,10'
    assert plain(read(text)) == [('slow.mp4', 'walk', 5, 6)]
    assert plain(read(text, frame_rate=2)) == [('slow.mp4', 'walk', 0.5, 5.5)]


def test_numbers_that_cannot_be_seconds_need_their_unit(read):
    text = 'video,label,start,end\na.mp4,walk,20,624'
    with pytest.raises(InputError, match=r'line 2: .* lasts 100.0 s.*--time-unit frames'):
        read(text)
    assert plain(read(text, time_unit='frames')) == WALK


@pytest.mark.parametrize(
    ('row', 'message'),
    [
        ('a.mp4,walk,5,3', 'must be after the start'),
        ('a.mp4,walk,-1,3', 'not a time in a video'),
        ('a.mp4,walk,5,', 'needs both a start and an end'),
        ('a.mp4,walk,5', 'needs both a start and an end'),
        ('a.mp4,walk,5,nan', 'not a time'),
        ('a.mp4,walk,5,1:75', 'not a time'),
        ('a.mp4,walk,1.5 frames,9', '--time-unit seconds'),
        ('a.mp4,,5,6', 'has no label'),
    ],
)
def test_a_bad_row_is_named_with_its_line(read, row, message):
    with pytest.raises(InputError, match=rf'events.csv, line 3: .*{message}'):
        read(f'video,label,start,end\na.mp4,walk,1,2\n{row}')


def test_detected_events_read_back(tmp_path):
    rows = [('video', 'label', 'start', 'end', 'score'), ('-a.mp4', '=up', 1, 2.5, 0.9), ['b.mp4']]
    write_csv(tmp_path / 'found.csv', rows)
    spans = read_spans(tmp_path / 'found.csv', frame_times)
    assert plain(spans) == [('-a.mp4', '=up', 1, 2.5), ('b.mp4', None, None, None)]
    assert not are_whole_clips(spans)


def test_a_workbook_gives_times_as_excel_shows_them(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(['Notes on the study'])
    sheet = book.create_sheet('May')
    sheet.append(['Video', 'Label', 'Start', 'End', 'Subject', 'Split'])
    sheet.append(['a.mp4', 'walk', 2, datetime.time(0, 1, 2, 500_000), 7, 'val'])
    sheet.append(['b.mp4', 'sit', datetime.time(0, 5), datetime.time(1, 30), 8, 'train'])
    sheet['C3'].number_format = sheet['D3'].number_format = 'h:mm'
    book.save(tmp_path / 'events.xlsx')
    spans = read_spans(tmp_path / 'events.xlsx', frame_times)
    assert plain(spans) == [*WALK, ('b.mp4', 'sit', 5, 90)]
    assert (spans[0].group, spans[0].split) == ('7', 'val')
    assert spans[1].where.endswith('events.xlsx (May), line 3')


def test_boris_times_run_on_across_files(read):
    text = (
        'Observation id,Source,Subject,Behavior,Behavior type,Start (s),Stop (s),Media file name\n'
        'one,player #1:a.mp4;b.mp4,No focal subject,walk,STATE,90,110,a.mp4\n'
        'one,player #1:a.mp4;b.mp4,No focal subject,peck,POINT,120,120,b.mp4\n'
        'two,player #1:a2.mp4,ann,sit,STATE,1,2,a2.mp4'
    )
    with pytest.warns(UserWarning, match='line 3: events that last no time'):
        spans = read(text)
    expected = [('a.mp4', 'walk', 90, 100), ('b.mp4', 'walk', 0, 10), ('a2.mp4', 'sit', 1, 2)]
    assert plain(spans) == expected
    assert [span.group for span in spans] == ['', '', 'ann']


def test_charades_actions_overlap_and_end_with_the_video(read):
    spans = read('id,subject,actions,length\nA1,S1,c001 0.00 9.00;c002 5.00 31.00,30.5\nB2,S2,,9')
    expected = [('A1', 'c001', 0, 9), ('A1', 'c002', 5, 30.5), ('B2', None, None, None)]
    assert plain(spans) == expected


def test_thumos_takes_the_class_from_the_files_name(read):
    [span] = read('video_1  2.0 62.5\n', 'High_Jump_val.txt')
    assert span[1:] == ('video_1', 'High_Jump', 2, 62.5, '', 'train', False)
    [span] = read('video_1  2.0 62.5\n', 'Ambiguous_test.txt')
    assert span[1:] == ('video_1', None, 2, 62.5, '', 'test', True)


def test_ucf_crime_lines_hold_up_to_two_spans_in_frames(read):
    spans = read('a.mp4  Arson  20  29  50  59  \nb.mp4  Normal  -1  -1  -1  -1', 'events.txt')
    expected = [('a.mp4', 'Arson', 2, 3), ('a.mp4', 'Arson', 5, 6), ('b.mp4', None, None, None)]
    assert plain(spans) == expected


def task(video, *values):
    return {'data': {'video': video}, 'annotations': [{'result': [{'value': v} for v in values]}]}


def test_label_studio_counts_from_one_at_its_own_rate(read):
    value = {'ranges': [{'start': 49, 'end': 1500}], 'timelinelabels': ['walk']}
    tasks = [task('a.mp4', value), task('b.mp4'), {'data': {'video': 'c.mp4'}, 'annotations': []}]
    with pytest.raises(InputError, match='--frame-rate'):
        read(tasks, 'export.json')
    assert plain(read(tasks, 'export.json', frame_rate=24)) == [*WALK, ('b.mp4', None, None, None)]
    short = [{'video': 'a.mp4', 'annotation_id': 1, 'videoLabels': [value]}]
    assert plain(read(short, 'export.json', frame_rate=24)) == WALK


@pytest.mark.parametrize(
    'entries',
    [
        [task('7', {'choices': ['Lifting it']})],
        [{'id': '7', 'label': 'lifting a cup', 'template': 'Lifting [it]'}],
        [{'video': 7, 'label': 'Lifting it'}],
    ],
)
def test_json_lists_of_whole_clips(read, entries):
    spans = read(entries, 'train.json')
    assert plain(spans) == [('7', 'Lifting it', None, None)]
    assert are_whole_clips(spans)


def test_via_project(read):
    project = {
        'attribute': {'1': {'options': {'0': 'sit', '1': 'walk'}}},
        'file': {'4': {'fname': 'a.mp4'}},
        'view': {'2': {'fid_list': [4]}},
        'metadata': {
            'x': {'vid': '2', 'z': [2, 62.5], 'xy': [], 'av': {'1': '1'}},
            'y': {'vid': '2', 'z': [3], 'xy': [2, 0, 0, 5, 5], 'av': {}},
        },
    }
    assert plain(read(project, 'via.json')) == WALK


def test_activitynet_finds_prefixed_videos_and_skips_withheld_labels(read):
    annotations = [{'segment': [2, 101], 'label': 'walk'}]
    database = {
        'c1': {'subset': 'training', 'duration': 100, 'annotations': annotations},
        'c2': {'subset': 'training', 'annotations': []},
        'c3': {'subset': 'testing', 'annotations': []},
    }
    for content in (database, {'version': '1.3', 'database': database}):
        spans = read(content, 'anet.json')
        assert plain(spans) == [('v_c1', 'walk', 2, 100), ('v_c2', None, None, None)]
        assert spans[0].split == 'training'


def test_elan_spreads_slots_without_a_time_and_adds_the_origin(read):
    annotation = (
        '<ANNOTATION><ALIGNABLE_ANNOTATION TIME_SLOT_REF1="t{}" TIME_SLOT_REF2="t{}">'
        '<ANNOTATION_VALUE>{}</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>'
    )
    text = f"""<ANNOTATION_DOCUMENT><HEADER>
        <MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/ann/a.wav" MIME_TYPE="audio/x-wav"/>
        <MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/ann/a.mp4" MIME_TYPE="video/mp4" TIME_ORIGIN="500"/>
        </HEADER><TIME_ORDER><TIME_SLOT TIME_SLOT_ID="t1" TIME_VALUE="1000"/>
        <TIME_SLOT TIME_SLOT_ID="t2"/><TIME_SLOT TIME_SLOT_ID="t3" TIME_VALUE="3000"/></TIME_ORDER>
        <TIER TIER_ID="gait">{annotation.format(1, 2, 'walk')}{annotation.format(2, 3, '')}</TIER>
        <TIER TIER_ID="empty"/></ANNOTATION_DOCUMENT>"""
    assert plain(read(text, 'x.eaf')) == [('a.mp4', 'walk', 1.5, 2.5), ('a.mp4', 'gait', 2.5, 3.5)]


@pytest.mark.parametrize(
    ('name', 'text', 'message'),
    [
        ('a.xml', '<annotations><track/></annotations>', "CVAT's XML"),
        ('a.eaf', '<!DOCTYPE a [<!ENTITY b "c">]><ANNOTATION_DOCUMENT/>', 'EntitiesForbidden'),
        ('a.eaf', '<ANNOTATION_DOCUMENT>', 'not a readable XML file'),
        ('a.json', '{"images": [], "categories": []}', "COCO's JSON"),
        ('a.json', '[1, 2]', 'JSON file of an unknown kind'),
        ('a.json', '{"a": {"annotations": [{"label": "x"}]}}', "lacks 'segment'"),
        ('a.json', '[\n{"a": }]', 'line 2: this is not valid JSON'),
        ('a.json', '[]', 'holds no annotations'),
        ('a.srt', '1\n00:00:01,000 --> 00:00:02,000\nwalk', 'SRT'),
        ('a.xlsx', 'video,label', 'not a readable workbook'),
    ],
)
def test_other_and_broken_files_are_named(read, name, text, message):
    with pytest.raises(InputError, match=rf'{name}.*{message}'):
        read(text, name)
