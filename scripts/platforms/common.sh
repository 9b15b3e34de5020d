# What the scripts beside this one share. Each sets up one platform in the cache, installs the wheel
# from dist/ there, and runs the suite. Its own arguments go to pytest.
set -euo pipefail
export OPT_OUT_TRACKING=true ORT_DISABLE_TELEMETRY=1 HF_HUB_DISABLE_TELEMETRY=1
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore
unset NDBRIDGE_PYTHON VIRTUAL_ENV PYTHONPATH

root=$(cd "$(dirname "$0")/../.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/ndbridge/$(basename "$0")
pip=("$root/.venv/bin/python" -m pip --quiet)
suite=(--noconftest -p no:cacheprovider -ra tests/system/test_system.py tests/platforms/suite.py)
mkdir -p "$cache"
cd "$root"
read -ra dependencies < <(sed -n 's/^\(dependencies\|onnx\|ocr\) = \[\(.*\)\]/\2/p' pyproject.toml |
    sed 's/"ndbridge[^"]*", //; s/", "/ /g; s/"//g' | paste -s -d ' ')

# need PROGRAM PACKAGE...: installs Debian's packages if the program is missing and we are root.
need() {
    command -v "$1" >/dev/null && return
    if [ "$(id -u)" != 0 ]; then
        echo "$1 is missing. On Debian or Ubuntu: sudo apt-get install ${*:2}" >&2
        exit 1
    fi
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${@:2}"
}

# once FOLDER FUNCTION [ARGUMENT...]: has the function make the folder, unless it did so before.
once() {
    local stamp
    stamp="$1/.made-$(echo "$*" "$(declare -f "$2")" | cksum | cut -d' ' -f1)"
    [ -e "$stamp" ] && return
    rm -rf "$1"
    "${@:2}"
    touch "$stamp"
}

# conda FOLDER ARGUMENT...: makes an environment from conda-forge.
conda() {
    if ! command -v micromamba >/dev/null; then
        echo "This needs micromamba: see https://mamba.readthedocs.io" >&2
        exit 1
    fi
    micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$@"
}

# fetch_pins PIP_OPTION...: downloads what the jar installs by itself, as the suite has no network.
fetch_pins() {
    "${pip[@]}" download --only-binary :all: --no-deps --dest "$cache/wheels" "$@" \
        --requirement bridge/ndbridge/environment/pins/core.txt
}

# offline COMMAND...: runs a command on a network that has only loopback.
offline() {
    need ip iproute2
    unshare --map-root-user --net sh -c 'ip link set lo up && exec "$@"' sh "$@"
}
