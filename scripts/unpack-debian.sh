#!/bin/sh
# unpack-debian.sh SUITE ARCHITECTURE FOLDER PACKAGE... unpacks Debian's packages in FOLDER, with all
# that they depend on. It installs nothing, and needs no privileges. The packages come from
# $DEBIAN_MIRROR, or else from the mirror that this machine uses.
set -eu

suite=$1
architecture=$2
folder=$(realpath --canonicalize-missing "$3")
shift 3

keyring=/usr/share/keyrings/debian-archive-keyring.gpg
if ! command -v apt-get >/dev/null || [ ! -e $keyring ]; then
  echo "This needs apt-get and the package debian-archive-keyring." >&2
  exit 1
fi
mirror=${DEBIAN_MIRROR:-$("$(dirname "$0")/debian-mirror.sh")}

apt=$(mktemp -d)
trap 'rm -rf "$apt"' EXIT
mkdir -p "$apt/lists/partial" "$apt/archives/partial" "$apt/none"
touch "$apt/status"
echo "deb [signed-by=$keyring] $mirror $suite main" >"$apt/sources.list"
# Of the machine's settings, such as a proxy, only those that concern its own packages are replaced.
cat >"$apt/apt.conf" <<SETTINGS
Dir::State "$apt";
Dir::State::status "$apt/status";
Dir::Cache "$apt";
Dir::Etc::SourceList "$apt/sources.list";
Dir::Etc::SourceParts "$apt/none";
Dir::Etc::Preferences "$apt/none/preferences";
Dir::Etc::PreferencesParts "$apt/none";
APT::Architecture "$architecture";
#clear APT::Architectures;
APT::Architectures { "$architecture"; };
APT::Install-Recommends "false";
APT::Sandbox::User "$(id -un)";
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
SETTINGS

echo "Fetching Debian's $suite for $architecture into $folder."
apt-get -c "$apt/apt.conf" -qq update --error-on=any
apt-get -c "$apt/apt.conf" -qq install --download-only "$@"

rm -rf "$folder"
mkdir -p "$folder"
for name in bin lib lib64 sbin; do
  mkdir -p "$folder/usr/$name"
  ln -s "usr/$name" "$folder/$name"
done
for package in "$apt"/archives/*.deb; do
  dpkg-deb --fsys-tarfile "$package" | tar --extract --keep-directory-symlink --directory "$folder"
done
