#!/bin/sh
# What npm runs when it installs runsdk from git. Only Linux gets the native part.
set -eu
cd "$(dirname "$0")/.."

if [ "$(uname -s)" = Linux ]; then
  exec make prepare
fi
tools/install.sh build
node packaging/javascript.js node_modules/.bin/esbuild dist/node
