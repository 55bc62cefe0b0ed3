#!/bin/sh
# Installs the node or gateway that this folder describes. Run it as root; running it again upgrades.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
[ "$(id -u)" = 0 ] || { echo "Run this as root: sudo sh $0" >&2; exit 2; }
role=$(cat "$here/role")
export DEBIAN_FRONTEND=noninteractive

is_installed() { dpkg-query -W -f '${Status}' "$1" 2>/dev/null | grep -q "ok installed"; }

install_packages() {
    set -- "$here"/debs/*.deb
    [ ! -e "$1" ] || dpkg --install "$@"
    lists_are_fresh=no
    while read -r package; do
        is_installed "$package" && continue
        [ $lists_are_fresh = yes ] || apt-get update -qq || true
        lists_are_fresh=yes
        # A bundle is for a site with no internet, where waiting for a package would mean waiting for ever.
        apt-get install -y -qq --no-install-recommends "$package" </dev/null ||
            { [ -e "$here/bundled" ] && echo "WARNING: $package is missing; see what the checks below say"; }
    done <"$here/packages"
}

install_fieldglass() {
    # libcamera comes only from apt, so the environment must see the system's packages.
    python3 -m venv --system-site-packages /opt/fieldglass
    set -- --quiet --disable-pip-version-check --no-cache-dir --find-links "$here/wheels"
    [ ! -e "$here/bundled" ] || set -- "$@" --no-index
    wheel=$(echo "$here"/wheels/fieldglass-*.whl)
    /opt/fieldglass/bin/pip install "$@" "${wheel}[pi]"
    /opt/fieldglass/bin/pip install "$@" --force-reinstall --no-deps "$wheel"
    # picamera2 imports simplejpeg, and Bookworm's is built for an older NumPy than ours.
    ! grep -q picamera2 "$here/packages" || /opt/fieldglass/bin/pip install "$@" --ignore-installed --no-deps simplejpeg
    ln -sf /opt/fieldglass/bin/fieldglass /usr/local/bin/fieldglass
}

install_config() {
    id fieldglass >/dev/null 2>&1 ||
        useradd --system --user-group --home-dir /var/lib/fieldglass --shell /usr/sbin/nologin fieldglass
    for group in spi gpio video dialout; do
        ! getent group $group >/dev/null || usermod --append --groups $group fieldglass
    done
    install -d -m 700 -o fieldglass -g fieldglass /etc/fieldglass /var/lib/fieldglass
    # What was changed on this machine, such as a revoked node, is kept beside the new file.
    cp -R --backup=numbered "$here/config/." /etc/fieldglass/
    chown -R fieldglass:fieldglass /etc/fieldglass
    chmod -R u=rwX,go= /etc/fieldglass
    if [ -e "$here/mosquitto.conf" ] && [ ! -e /etc/mosquitto/conf.d/fieldglass.conf ]; then
        install -D -m 644 "$here/mosquitto.conf" /etc/mosquitto/conf.d/fieldglass.conf
    fi
}

start_service() {
    install -D -m 644 "$here/fieldglass.service" /etc/systemd/system/fieldglass.service
    install -d /etc/systemd/system.conf.d
    printf '[Manager]\nRuntimeWatchdogSec=14\n' >/etc/systemd/system.conf.d/fieldglass-watchdog.conf
    systemctl enable fieldglass.service
    if [ -d /run/systemd/system ]; then
        systemctl daemon-reexec
        systemctl stop fieldglass.service
        [ ! -e "$here/mosquitto.conf" ] || systemctl restart mosquitto.service || true
    fi
    runuser -u fieldglass -- /opt/fieldglass/bin/fieldglass doctor --config "/etc/fieldglass/$role.toml" || true
    [ ! -d /run/systemd/system ] || systemctl start --no-block fieldglass.service
}

cd /
install_packages
install_fieldglass
install_config
start_service
echo "The Fieldglass $role is installed."
