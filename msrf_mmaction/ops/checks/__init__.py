"""A fast path runs only after a subprocess has compiled it and checked it on this machine."""
