#!/usr/bin/env bash
# Run `doctor` on Debian's arm64 kernel in QEMU: once as it is, and once with packages on a 9p share.
set -euo pipefail
repository=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial cache/archives/partial root/{proc,sys,dev,tmp,share,code} share/site-packages
touch status share/site-packages/module.py
apt=(-qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State::lists=$work/lists"
    -o "Dir::Cache=$work/cache" -o "Dir::State::status=$work/status" -o APT::Sandbox::User=root)
apt-get "${apt[@]}" update
apt-get "${apt[@]}" install --yes --download-only --no-install-recommends python3 busybox-static
apt-get "${apt[@]}" download "$(apt-cache "${apt[@]}" depends linux-image-arm64 | awk '/Depends/ {print $2}')"
for package in cache/archives/*.deb; do dpkg-deb -x "$package" root; done
dpkg-deb -x linux-image-*.deb kernel
modules="virtio_mmio netfs fscache 9pnet 9pnet_virtio 9p"
for name in $modules; do find kernel -name "$name.ko" -exec cp {} root/ \; ; done
cp -r "$repository/human_eval" root/code/
cp --parents -t root/code "$repository"/tests/hosts/{probes,escapes}.py
cat >root/init <<INIT
#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/usr/bin:/bin PYTHONPATH=/code
mount -t proc none /proc; mount -t sysfs none /sys; mount -t devtmpfs none /dev; mount -t tmpfs none /tmp
ip link set lo up
for name in $modules; do insmod /\$name.ko; done
mount -t 9p -o trans=virtio share /share
cd /tmp
python3 /code$repository/tests/hosts/probes.py doctor
PYTHONPATH=/code:/share/site-packages python3 /code$repository/tests/hosts/probes.py doctor
poweroff -f
INIT
chmod +x root/init
(cd root && find . | cpio --quiet -o -H newc) >initrd
qemu-system-aarch64 -M virt -cpu cortex-a72 -m 2G -nographic -nic none -no-reboot \
    -kernel kernel/boot/vmlinuz-* -initrd initrd -append 'console=ttyAMA0 quiet panic=-1' \
    -fsdev local,id=share,path=share,security_model=none \
    -device virtio-9p-device,fsdev=share,mount_tag=share </dev/null
