"""Reading ELAN's files, and naming the other XML formats."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from defusedxml.ElementTree import ParseError, parse

from ...core.errors import InputError, short_message
from .record import Span

_FORMAT_BY_ROOT = {'annotations': "CVAT's XML", 'annotation': 'a Pascal VOC or Anvil file'}


def _slot_times(tier: Element, milliseconds: dict[str, float]) -> dict[str, float]:
    """Return the times of a tier's slots. Slots without one lie evenly between their neighbours."""
    annotations = tier.iter('ALIGNABLE_ANNOTATION')
    slots = [*dict.fromkeys(a.attrib[f'TIME_SLOT_REF{n}'] for a in annotations for n in (1, 2))]
    known = [at for at, slot in enumerate(slots) if slot in milliseconds]
    if not slots:
        return {}
    times = np.interp(range(len(slots)), known, [milliseconds[slots[at]] for at in known])
    return dict(zip(slots, times.tolist(), strict=True))


def _elan_spans(path: Path, root: Element) -> Iterator[Span]:
    slots = (slot.attrib for slot in root.iter('TIME_SLOT'))
    milliseconds = {s['TIME_SLOT_ID']: float(s['TIME_VALUE']) for s in slots if 'TIME_VALUE' in s}
    media = [m for m in root.iter('MEDIA_DESCRIPTOR') if 'audio' not in m.get('MIME_TYPE', '')]
    # The first video is the one that ELAN plays. Its time 0 is at the origin.
    first = media[0].attrib if media else {}
    origin = float(first.get('TIME_ORIGIN', 0))
    # The folders in the address are those of the author's computer.
    video = first.get('MEDIA_URL', path.stem).replace('\\', '/').rpartition('/')[2]
    if not milliseconds:
        yield Span(str(path), video)
    for tier in root.iter('TIER'):
        times, name = _slot_times(tier, milliseconds), tier.attrib['TIER_ID']
        for annotation in tier.iter('ALIGNABLE_ANNOTATION'):
            ends = (times[annotation.attrib[f'TIME_SLOT_REF{n}']] for n in (1, 2))
            start, end = ((origin + time) / 1000 for time in ends)
            label = annotation.findtext('ANNOTATION_VALUE', '').strip() or name
            where = f'{path}, annotation {annotation.get("ANNOTATION_ID")} of tier {name!r}'
            yield Span(where, video, label, start, end)


def read_xml(path: Path) -> list[Span]:
    try:
        root = parse(path).getroot()  # refuses entities, which could read files or fill memory
        spans = list(_elan_spans(path, root)) if root.tag == 'ANNOTATION_DOCUMENT' else None
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(f'{path} is not a readable XML file: {short_message(error)}') from error
    if spans is None:
        raise InputError(
            f'{path} is {_FORMAT_BY_ROOT.get(root.tag, "an XML file")}, and that format is not '
            'supported. Give a table with the columns video, label, start and end.'
        )
    return spans
