import pytest

from tests.support import run_python


@pytest.mark.slow
def test_the_package_imports_where_numba_can_cache_nothing():
    code = """
        from numba.core.caching import CacheImpl
        CacheImpl._locator_classes = []
        import msrf_mmaction
        print('imported')
        """
    assert run_python(code) == 'imported\n'
