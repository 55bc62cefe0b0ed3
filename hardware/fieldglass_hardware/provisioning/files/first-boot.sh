#!/bin/sh
# `take`, at the first boot: moves the set-up off the boot partition, which any computer can read.
# `install`, once there is a network: installs it, and is tried again until that works.
set -eu
setup=/var/lib/fieldglass-setup
boot=/boot/firmware
[ -e $boot/cmdline.txt ] || boot=/boot
exec >>$boot/fieldglass-report.txt 2>&1

forget() {
    find "$@" -type f -exec shred --iterations=1 --zero {} +
    rm -rf "$@"
}

take() {
    install -d -m 700 $setup
    cp -R $boot/fieldglass/. $setup/
    install -m 644 $setup/fieldglass-install.service /etc/systemd/system/
    systemctl enable fieldglass-install.service
    [ ! -e $setup/machine.sh ] || sh $setup/machine.sh || true
    sync
    forget $boot/fieldglass/config
    [ ! -e $boot/fieldglass/machine.sh ] || forget $boot/fieldglass/machine.sh $boot/fieldglass/wifi.nmconnection
    rm -rf $boot/fieldglass
    # cloud-init has by now written the network's settings to the root file system.
    [ ! -e $boot/network-config ] || forget $boot/network-config
    sync
    echo "The keys and passwords are off this partition. Installing starts once there is a network."
}

install_setup() {
    tail -n 200 $boot/fieldglass-report.txt >$setup/report && cat $setup/report >$boot/fieldglass-report.txt
    echo "Host $(hostname), at $(hostname -I)"
    sh $setup/install.sh || { echo "FAILED, for the reason above. It is tried again every minute."; exit 1; }
    systemctl disable fieldglass-install.service
    forget $setup/config
    rm -rf $setup
    sync
}

echo "== $(date -u +%FT%TZ): $1"
case $1 in
take) take ;;
install) install_setup ;;
esac
