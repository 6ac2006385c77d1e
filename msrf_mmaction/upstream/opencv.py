"""OpenMMLab installs desktop builds of OpenCV, which do not load on a server without libGL."""


def repair() -> None:
    try:
        import cv2  # noqa: F401
    except ImportError as error:
        raise ImportError(
            f'OpenCV does not load ({error}). On a server, use its headless build:\n'
            '  pip uninstall -y opencv-python opencv-contrib-python\n'
            '  pip install --force-reinstall --no-deps opencv-contrib-python-headless'
        ) from error
