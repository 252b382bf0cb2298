#!/bin/sh
# Builds a static archive for each OS/ARCH that is named, and their checksums. `make dist` calls it.
set -eu
cd "$(dirname "$0")/.."
dist=${DIST:-dist}
version=${VERSION:-$(git describe --tags --always --dirty)}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$dist"
dist=$(cd "$dist" && pwd)
rm -f "$dist"/statekeep-*.tar.gz "$dist"/statekeep-*.zip

licenses() {
	go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/statekeep | sort -u |
		while read -r module folder; do
			for file in "$folder"/LICEN[CS]E* "$folder"/NOTICE* "$folder"/COPYING*; do
				[ -f "$file" ] || continue
				printf '\n===== %s =====\n\n' "$module"
				cat "$file"
			done
		done
}

for platform in "$@"; do
	export CGO_ENABLED=0 GOOS="${platform%/*}" GOARCH="${platform#*/}"
	name=statekeep-$version-$GOOS-$GOARCH
	echo "$name"
	mkdir "$work/$name"
	# The tag leaves out 14 MB that Google's client needs only for storage over gRPC.
	go build -trimpath -tags disable_grpc_modules -ldflags "-s -w -X main.release=$version" -o "$work/$name/" ./cmd/statekeep
	licenses >"$work/$name/THIRD-PARTY-LICENSES"
	# Only what git tracks, so that nobody's .env or key goes along.
	git ls-files README.md CHANGELOG.md LICENSE docs deploy server/api/openapi.yaml ':!deploy/dist.sh' | tar -cf - -T - | tar -xf - -C "$work/$name"
	if [ "$GOOS" = windows ]; then
		(cd "$work" && zip -qr "$dist/$name.zip" "$name")
	else
		tar -czf "$dist/$name.tar.gz" -C "$work" "$name"
	fi
done

cd "$dist"
if command -v sha256sum >/dev/null; then sha256sum statekeep-*; else shasum -a 256 statekeep-*; fi >SHA256SUMS
