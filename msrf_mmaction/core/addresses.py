"""Showing the address of a stream without its secrets."""

import re

_ADDRESS = re.compile(r'(?P<scheme>[A-Za-z][A-Za-z0-9+.-]*:/{1,2})(?P<rest>.*)', re.DOTALL)
_HOST = re.compile(r'(?:[^/?#]*@)?((?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d+)?)(?:[/?#][^@]*)?')


def without_secrets(address: str) -> str:
    """Keep only the scheme, host and port. Cameras also put passwords in the path and the query.

    Text that is no address is returned as it is, except for anything like `user:password@`.
    """
    if not (parts := _ADDRESS.match(address.strip())):
        return re.sub(r'^[^/]*:.*@([\w.-]*).*', r'\1', address, flags=re.DOTALL)
    # An @ after a slash may end a password that holds the slash, so then no part is safe to show.
    host = _HOST.fullmatch(parts['rest'])
    return parts['scheme'] + (host[1] if host else '...')
