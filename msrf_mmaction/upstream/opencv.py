"""OpenMMLab installs desktop builds of OpenCV, which do not load on a server without libGL."""

from ..core.installation import HEADLESS_OPENCV


def repair() -> None:
    try:
        import cv2  # noqa: F401
    except ImportError as error:
        raise ImportError(
            f'OpenCV does not load ({error}). On a server, use its headless build:\n'
            f'  {HEADLESS_OPENCV}'
        ) from error
