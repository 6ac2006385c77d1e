#!/usr/bin/env bash
# Installs the package and its development tools into .venv, unless that is up to date.
set -euo pipefail
cd "$(dirname "$0")/.."
stamp=.venv/installed-from
wanted=$(pwd; cat setup.py pyproject.toml tools/setup.sh)
[[ -f $stamp && $(<$stamp) == "$wanted" ]] && exit 0

[[ -x .venv/bin/pip ]] || "${PYTHON:-python3}" -m venv .venv
pip=(.venv/bin/python -m pip --disable-pip-version-check)
"${pip[@]}" install --no-compile --prefer-binary --editable '.[dev,export,poses]'
# mmpose declares two packages that it does not need here, and that no longer install or load.
"${pip[@]}" install --no-deps mmpose==1.3.2
if ! .venv/bin/python -c 'import cv2' 2>/dev/null; then
    echo "OpenCV's desktop build does not load here; switching to the headless one."
    "${pip[@]}" uninstall --yes opencv-python opencv-contrib-python
    "${pip[@]}" install --force-reinstall --no-deps opencv-contrib-python-headless
fi
# pip would compile on one core, and the packages' own tests too. Some hold files for other Pythons.
.venv/bin/python -W ignore -m compileall -qq -j 0 -x 'site-packages/.*/tests?/' .venv/lib || true
printf '%s\n' "$wanted" >$stamp
