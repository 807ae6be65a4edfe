#!/bin/sh
# Makes a Debian package of a folder that holds bin/ and share/.
# Usage: deb.sh FOLDER VERSION ARCHITECTURE OUTPUT-FOLDER
set -eu
tree=$1 version=$2 architecture=$3 output=$4
root=$tree.deb

mkdir -p "$root/DEBIAN"
cp -R "$tree" "$root/usr"
mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"
gzip -9n "$root/usr/share/man/man1/aura.1"
cat > "$root/DEBIAN/control" <<CONTROL
Package: aura
Version: $version
Architecture: $architecture
Maintainer: The aura project
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Section: devel
Priority: optional
Suggests: nodejs, npm
Description: declare, lock and serve the MCP servers of a project
 aura reads a project's aura.jsonc, runs the servers that it names, and serves
 them to MCP clients behind one endpoint, with permissions and an audit.
CONTROL
dpkg-deb --root-owner-group -Zgzip --build "$root" "$output/aura_${version}_$architecture.deb" >/dev/null
