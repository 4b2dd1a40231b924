# shellcheck shell=bash
# What the scripts share: installing missing packages, and building.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# Each configuration is built in a folder of its own under this one.
builds=${BUILD_ROOT:-$root/build}

# shellcheck disable=SC2034
{
    build_packages=(gcc libc6-dev make cmake ninja-build pkg-config libelf-dev libhwloc-dev
        libibverbs-dev libjson-c-dev libopenmpi-dev libpmix-dev liburing-dev openmpi-bin)
    test_packages=(check libsubunit-dev libseccomp-dev hpcc iproute2 jq mount netpipe-openmpi
        python3-mpi4py util-linux)
    install_test_packages=(dpkg-dev file g++ git groff-base)
    # The status of scripts/debian13 on a machine where it cannot work.
    NO_DEBIAN_13=77
    # That of scripts/mpis where it cannot fetch the MPI.
    UNAVAILABLE=77
}

die() {
    echo "${0##*/}: $*" >&2
    exit 2
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# timed NAME COMMAND...
timed() {
    local start=$SECONDS status=0
    echo "== $1"
    "${@:2}" || status=$?
    echo "== $1 took $((SECONDS - start)) s"
    return "$status"
}

# Prints "NAME PATH" for the system's mpirun, mpicc and the like.
mpi_alternatives() {
    update-alternatives --get-selections | awk '/^mpi/ { print $1, $NF }' | sort
}

# install_missing PACKAGE...: one may bring another MPI with it, so the system's default is put back.
install_missing() {
    if ! command -v dpkg-query >/dev/null; then
        echo "Not Debian or Ubuntu; assuming that the equivalents of these are installed: $*" >&2
        return
    fi
    local package missing=()
    for package; do
        dpkg-query --show --showformat '${db:Status-Status}\n' "$package" 2>/dev/null |
            grep -qx installed || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    ((EUID == 0)) || command -v sudo >/dev/null ||
        die "as root, first run: apt-get install ${missing[*]}"
    echo "Installing ${missing[*]}"
    # One unreachable source fails the update, though the others may have all that is needed.
    as_root apt-get update -qq || true
    local before name path
    before=$(mpi_alternatives)
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --yes --no-install-recommends "${missing[@]}" >/dev/null || return
    comm -23 <(echo "$before") <(mpi_alternatives) | while read -r name path; do
        [[ -z $name ]] || as_root update-alternatives --quiet --set "$name" "$path"
    done
}

# [project=FOLDER] configure NAME [CMAKE-OPTION...]
configure() {
    cmake -S "${project:-$root}" -B "$builds/$1" -G Ninja --log-level=WARNING \
        -DNEARWIRE_WERROR="${WERROR:-OFF}" "${@:2}" >/dev/null
}

# compile NAME [TARGET...]
compile() {
    echo "Building in $builds/$1"
    # Only what the compiler says is shown, not each step.
    NINJA_STATUS='[step] ' ninja -C "$builds/$1" "${@:2}" |
        sed '/^\[step\] /d; /^ninja: \(no work\|Entering\)/d'
}

# build NAME [CMAKE-OPTION...]
build() {
    configure "$@" && compile "$1"
}
