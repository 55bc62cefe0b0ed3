"""A Raspberry Pi OS boot partition, and the two ways in which one is told what to do at its first boot.

Whatever Raspberry Pi Imager has already written there is kept.
"""

import re
import secrets
import shlex
from pathlib import Path
from typing import Any

import yaml

from fieldglass.errors import InputError, SetupError
from fieldglass_hardware.provisioning.machine import Machine, Wifi

FOLDER = "fieldglass"
_TAKE = f"sh /boot/firmware/{FOLDER}/first-boot.sh take"
_SPI = "# Fieldglass: SPI, with chip-select left to the radio's driver\n[all]\ndtparam=spi=on\ndtoverlay=spi0-0cs\n"
_RUN_FIRST = {
    "systemd.run": "/boot/firmware/firstrun.sh",
    "systemd.run_success_action": "reboot",
    "systemd.unit": "kernel-command-line.target",
}
_END_OF_FIRST_RUN = """\
sed -i 's| systemd.run.*||' /boot/firmware/cmdline.txt
rm -f /boot/firmware/firstrun.sh
exit 0
"""
_CONNECTION = "/etc/NetworkManager/system-connections/fieldglass.nmconnection"
_USERCONF = "/usr/lib/userconf-pi/userconf"
_FIRST_TRIXIE = "2025-10"


class Card:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        for name in ("config.txt", "cmdline.txt"):
            if not (folder / name).is_file():
                raise SetupError(
                    f"{folder} is not a Pi's boot partition, as it has no {name}; name the mounted `bootfs`"
                )
        if "root=" not in self._read("cmdline.txt"):
            raise SetupError(f"{folder}/cmdline.txt names no root file system; flash the card again")
        if (folder / "fieldglass-report.txt").exists():
            raise SetupError(f"{folder} has already had its first boot; flash it again, or use --script on the Pi")
        self.uses_cloud_init = (folder / "user-data").exists() or (folder / "meta-data").exists()

    @property
    def is_32_bit(self) -> bool:
        return (self.folder / "kernel7.img").exists()

    @property
    def python(self) -> str:
        """Trixie's, or Bookworm's."""
        built = max(re.findall(r"\d{4}-\d\d", self._read("issue.txt")), default="")
        return "3.13" if self.uses_cloud_init or built >= _FIRST_TRIXIE else "3.11"

    def first_boot_files(self, machine: Machine, has_radio: bool) -> dict[str, str]:
        """By path on the card. Nothing is written yet, so a mistake leaves the card as it was."""
        files, options = self._for_cloud_init(machine) if self.uses_cloud_init else self._for_first_run(machine)
        if has_radio and _SPI not in (settings := self._read("config.txt")):
            files["config.txt"] = f"{settings}\n{_SPI}"
        # Imager's script ends by deleting everything from systemd.run on, so what is to stay goes before that.
        options = ({"cfg80211.ieee80211_regdom": machine.wifi.country} if machine.wifi else {}) | options
        kept = [word for word in self._read("cmdline.txt").split() if word.partition("=")[0] not in options]
        return files | {"cmdline.txt": " ".join([*kept, *map("=".join, options.items())]) + "\n"}

    def _for_cloud_init(self, machine: Machine) -> tuple[dict[str, str], dict[str, str]]:
        data, instance = self._read_yaml("user-data"), f"fieldglass-{secrets.token_hex(6)}"
        data |= {"hostname": machine.host_name, "manage_etc_hosts": True}
        commands = [_TAKE, "systemctl start --no-block fieldglass-install.service"]
        if machine.ssh_keys:
            others = [
                user
                for user in data.get("users") or []
                if not (isinstance(user, dict) and user.get("name") == machine.user)
            ]
            ours = {"name": machine.user, "shell": "/bin/bash", "sudo": "ALL=(ALL) NOPASSWD:ALL", "lock_passwd": True}
            data["users"] = [*others, ours | {"ssh_authorized_keys": list(machine.ssh_keys)}]
            data.setdefault("ssh_pwauth", False)
            commands.insert(0, "systemctl enable --now ssh")
        data["runcmd"] = [*(command for command in data.get("runcmd") or [] if command not in commands), *commands]
        files = {"user-data": f"#cloud-config\n{yaml.safe_dump(data)}", "meta-data": f"instance-id: {instance}\n"}
        if machine.wifi:
            files["network-config"] = yaml.safe_dump(_netplan(machine.wifi))
        return files, {"ds": f"nocloud;i={instance}"}

    def _for_first_run(self, machine: Machine) -> tuple[dict[str, str], dict[str, str]]:
        lines = (self._read("firstrun.sh") or f"#!/bin/sh\n{_END_OF_FIRST_RUN}").splitlines()
        lines = [line for line in lines if line != _TAKE]
        ending = next(
            (index for index, line in enumerate(lines) if re.match(r"rm -f \S*firstrun|sed .*systemd.run", line)), 1
        )
        files = {
            "firstrun.sh": "\n".join([*lines[:ending], _TAKE, *lines[ending:], ""]),
            f"{FOLDER}/machine.sh": _machine_script(machine, has_login=any("userconf" in line for line in lines)),
            f"{FOLDER}/wifi.nmconnection": _connection(machine.wifi) if machine.wifi else "",
        }
        # Imager's own command line stays as it is: the image rewrites it together with Imager's script.
        given = dict(word.partition("=")[::2] for word in self._read("cmdline.txt").split())
        return files, {name: given.get(name, value) for name, value in _RUN_FIRST.items()}

    def _read(self, name: str) -> str:
        return (self.folder / name).read_text("utf-8-sig", "surrogateescape") if (self.folder / name).exists() else ""

    def _read_yaml(self, name: str) -> dict[str, Any]:
        try:
            return dict(yaml.safe_load(self._read(name)) or {})
        except (yaml.YAMLError, TypeError, ValueError):
            raise InputError(f"{self.folder / name} is not a cloud-config; mend it, or flash the card again") from None


def _netplan(wifi: Wifi) -> dict[str, Any]:
    point = {wifi.name: {"password": wifi.key} if wifi.key else {}}
    wlan = {"dhcp4": True, "optional": True, "regulatory-domain": wifi.country, "access-points": point}
    wired = {"eth0": {"dhcp4": True, "optional": True}}
    return {"network": {"version": 2, "renderer": "NetworkManager", "ethernets": wired, "wifis": {"wlan0": wlan}}}


def _connection(wifi: Wifi) -> str:
    """NetworkManager's key file. The name goes as a list of bytes, which needs no escaping."""
    name = "".join(f"{byte};" for byte in wifi.name.encode())
    security = f"[wifi-security]\nkey-mgmt=wpa-psk\npsk={wifi.key}\n" if wifi.key else ""
    return f"[connection]\nid=fieldglass\ntype=wifi\nautoconnect-retries=0\n[wifi]\nssid={name}\n{security}"


def _machine_script(machine: Machine, has_login: bool) -> str:
    """With plain tools, since the first Trixie images lack Imager's helper. One failed step does not stop the rest."""
    user, lines = machine.user, ["#!/bin/sh"]
    lines += [
        f"echo {machine.host_name} >/etc/hostname",
        f"sed -i 's/^127.0.1.1.*/127.0.1.1 {machine.host_name}/' /etc/hosts",
    ]
    if machine.wifi:
        lines += [
            f'install -D -m 600 "$(dirname "$0")/wifi.nmconnection" {_CONNECTION}',
            f"raspi-config nonint do_wifi_country {machine.wifi.country}",
        ]
    if machine.ssh_keys:
        lines += [
            # userconf renames the image's first user and ends its set-up wizard, unless Imager has done both.
            f"id {user} || useradd -m -s /bin/bash -p '*' {user}" if has_login else f"{_USERCONF} {user} '*'",
            f"install -d -m 700 -o {user} -g {user} /home/{user}/.ssh",
            f"printf '%s\\n' {shlex.join(machine.ssh_keys)} >>/home/{user}/.ssh/authorized_keys",
            f"echo '{user} ALL=(ALL) NOPASSWD:ALL' >/etc/sudoers.d/010_fieldglass",
            "echo 'PasswordAuthentication no' >/etc/ssh/sshd_config.d/fieldglass.conf",
            "systemctl enable ssh",
        ]
    return "\n".join([*lines, ""])
