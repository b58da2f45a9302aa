#!/usr/bin/env bash
# Installs the system programs of the slow tests, where that needs no password.
# Without one, its tests skip with a reason; in CI, the browser's fail.
set -u

install_for() {
    local program=$1 package=$2
    command -v "$program" >/dev/null && return
    if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
        echo "Installing $package."
        [ -n "${updated:-}" ] || { apt-get update -qq && updated=yes; }
        DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$package" >/dev/null && return
    fi
    echo "$program is missing. On Debian: sudo apt-get install $package"
}

install_for chromium chromium
install_for qemu-aarch64 qemu-user
install_for aarch64-linux-gnu-g++ g++-aarch64-linux-gnu
