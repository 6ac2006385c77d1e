"""Stream servers on localhost."""

import http.server
import re
import socketserver
import struct
import threading
from contextlib import contextmanager, suppress


@contextmanager
def _serving(handler):
    with socketserver.ThreadingTCPServer(('127.0.0.1', 0), handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f'127.0.0.1:{server.server_address[1]}'
        finally:
            server.shutdown()


def http_server(*bodies, with_length=False, missing=0, requests=None):
    """Answer each request with the next body, and then always the last. A number is an error."""
    waiting = list(bodies)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if requests is not None:
                requests.append(self.path)
            body = waiting.pop(0) if waiting[1:] else waiting[0]
            self.send_response_only(body if isinstance(body, int) else 200)
            if with_length and not isinstance(body, int):
                self.send_header('Content-Length', len(body) + missing)
            self.end_headers()
            with suppress(OSError):
                self.wfile.write(b'' if isinstance(body, int) else body)

    return _serving(Handler)


def rtsp_server(pictures):
    """Send H.264 pictures at 25 fps over each connection, as RTP within it, and then close it."""
    description = (
        'v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=test\r\nt=0 0\r\n'
        'm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n'
    )
    headers = 'Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n'

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            while request := b''.join(iter(lambda: self.rfile.readline().strip(b'\r\n'), b'')):
                body = description if request.startswith(b'DESCRIBE') else ''
                number = int(re.search(rb'CSeq: (\d+)', request)[1])
                start = f'RTSP/1.0 200 OK\r\nCSeq: {number}\r\n{headers}'
                self.wfile.write(f'{start}Content-Length: {len(body)}\r\n\r\n{body}'.encode())
                if request.startswith(b'PLAY'):
                    with suppress(OSError):
                        self.play()
                    return

        def play(self):
            sent = 0
            for number, picture in enumerate(pictures):
                for unit in re.split(b'\0?\0\0\1', picture)[1:]:
                    sent += 1
                    packet = struct.pack('>BBHII', 128, 96, sent, number * 3600, 1) + unit
                    self.wfile.write(struct.pack('>cBH', b'$', 0, len(packet)) + packet)

    return _serving(Handler)
