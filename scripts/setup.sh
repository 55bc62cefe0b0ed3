# shellcheck shell=sh
# Sourced by the scripts beside it. It installs only what is missing.

root=$(cd "$(dirname "$0")/.." && pwd)

install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian; install these yourself if they are missing: $*" >&2
        return
    fi
    missing=""
    for package in "$@"; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q "ok installed" || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    echo "Installing$missing" >&2
    $as_root apt-get update -qq >&2
    # shellcheck disable=SC2086
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >&2
}

if ! command -v uv >/dev/null; then
    if [ ! -x "$root/.uv/bin/uv" ]; then
        python3 -c "import ensurepip" 2>/dev/null || install_packages python3-venv ca-certificates
        python3 -m venv "$root/.uv"
        "$root/.uv/bin/pip" install --quiet uv >&2
    fi
    uv() { "$root/.uv/bin/uv" "$@"; }
fi
