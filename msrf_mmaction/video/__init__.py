"""Video files, on PyAV."""
