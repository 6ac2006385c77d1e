"""Recognising and opening a camera, a network stream or a pipe."""

import io
import os
import re
import shutil
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Literal, Self

import av
from av.container import InputContainer

from ..core.addresses import without_secrets
from .errors import MAX_PIXELS, VideoError
from .track import ANY_METADATA

_TIMEOUT_SECONDS = 10
# None of these formats can name further addresses or files, as playlists do.
_STREAM_FORMATS = (
    'asf,avi,dhav,flv,gif,h264,hevc,ivf,jpeg_pipe,live_flv,m4v,matroska,mjpeg,mov,mpeg,mpegts,'
    'mpegvideo,mpjpeg,mxf,nut,obu,ogg,png_pipe,ppm_pipe,yuv4mpegpipe'
)
_OPTIONS = {'max_pixels': str(MAX_PIXELS), 'analyzeduration': '500000'}  # microseconds
_OPTIONS_BY_KIND = {
    'camera': {},
    'pipe': {'protocol_whitelist': 'none', 'format_whitelist': _STREAM_FORMATS},
    'http': {
        'protocol_whitelist': 'http,https,httpproxy,tcp,tls',
        'format_whitelist': _STREAM_FORMATS,
        'reconnect': '1',  # resume a file at the byte where its connection broke
    },
    'rtsp': {'protocol_whitelist': 'rtp,srtp,tcp,tls,udp', 'rtsp_flags': 'prefer_tcp'},
}


@dataclass(frozen=True)
class LiveInput:
    kind: Literal['camera', 'http', 'pipe', 'rtsp']
    name: str
    """For output and errors. Unlike the address, it holds no password."""
    address: str = field(repr=False)

    @classmethod
    def named(cls, source: str) -> Self | None:
        """Return the live input that a user means by `source`, or None for a file or folder."""
        if source == '-' or Path(source).is_fifo():
            return cls('pipe', source, source)
        if os.path.isfile(source) or os.path.isdir(source):
            return None
        if source.isdecimal():
            return cls('camera', f'/dev/video{source}', f'/dev/video{source}')
        if re.fullmatch(r'/dev/video\d+', os.path.realpath(source)):
            return cls('camera', source, source)
        scheme, separator, rest = source.strip().partition('://')
        if not separator:
            return None
        name, address = without_secrets(source), f'{scheme.lower()}://{rest}'
        if scheme.lower() not in ('http', 'https', 'rtsp', 'rtsps'):
            raise VideoError(f'{name}: an address must start with rtsp, rtsps, http or https.')
        return cls('http' if address.startswith('http') else 'rtsp', name, address)

    def open(self, stack: ExitStack) -> InputContainer:
        """Open the input until `stack` closes. FFmpeg's errors hold the address: never show one."""
        is_pipe = self.kind == 'pipe'
        container = av.open(
            self._pipe(stack) if is_pipe else self.address,
            'r',
            'v4l2' if self.kind == 'camera' else None,
            options=_OPTIONS | _OPTIONS_BY_KIND[self.kind],
            timeout=None if is_pipe else _TIMEOUT_SECONDS,
            **ANY_METADATA,
        )
        return stack.enter_context(container)

    def _pipe(self, stack: ExitStack) -> Any:
        """Return a file object without a name, because FFmpeg would read a format into a name."""
        raw = io.FileIO(os.dup(0) if self.address == '-' else self.address)
        pipe = stack.enter_context(io.BufferedReader(raw))
        if raw.isatty():
            raise VideoError('-: standard input is a terminal. Pipe a video into the command.')
        start = pipe.peek()[:128]
        if start[4:8] != b'ftyp' or b'mdat' not in start:
            return SimpleNamespace(read=pipe.read1)
        # This MP4 file has its index at its end, so no frame can be read until all has arrived.
        copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(pipe, copy)
        copy.seek(0)
        return SimpleNamespace(read=copy.read, seek=copy.seek, tell=copy.tell)
