# Sourced by the scripts that build and test releases. ARCH is x86_64 or aarch64.

debian_arch() { case $1 in x86_64) echo amd64 ;; aarch64) echo arm64 ;; esac }

# cross_packages ARCH: what compiling for ARCH needs beyond build-essential.
cross_packages() {
  [ "$1" = "$(uname -m)" ] || echo "gcc-${1/_/-}-linux-gnu libc6-dev-$(debian_arch "$1")-cross"
}

branch_protection() {
  case $1 in x86_64) echo -fcf-protection ;; aarch64) echo -mbranch-protection=standard ;; esac
}

# debian_root DIR ARCH VARIANT PACKAGES [OPTION...]: a Debian 12 root. The variant `extract` only
# unpacks, so it runs none of ARCH's code.
debian_root() {
  mmdebstrap --quiet --architectures="$(debian_arch "$2")" --variant="$3" --include="$4" \
    --skip=check/qemu "${@:5}" bookworm "$1"
}
