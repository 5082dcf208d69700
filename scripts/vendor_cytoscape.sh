#!/usr/bin/env bash
# Copies Cytoscape.js and its licence from the npm package, so that installing needs no Node.js.
# To upgrade, change the version, run this, then run the tests in tests/web.
set -euo pipefail
version=3.35.1
vendor="$(cd "$(dirname "$0")/../connectionlens/web/static/vendor" && pwd)"

work="$(mktemp -d)"
trap 'rm -r "$work"' EXIT
cd "$work"
tar xzf "$(npm pack --silent "cytoscape@$version")"
cp package/dist/cytoscape.esm.min.mjs "$vendor/cytoscape.min.js"
cp package/LICENSE "$vendor/cytoscape.LICENSE"
