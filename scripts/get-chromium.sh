#!/bin/sh
# Makes build/chromium a link to the browser that the tests drive, and installs one if there is none.
set -eu
cd "$(dirname "$0")/.."

find_chromium() {
  for name in "${CHROMIUM:-}" chromium chromium-browser google-chrome; do
    command -v "$name" && return
  done
  node --print 'require("playwright-core").chromium.executablePath()'
}

if [ ! -x "$(find_chromium)" ]; then
  echo "Installing Chromium for the tests."
  if [ "$(id -u)" = 0 ] && grep -qx ID=debian /etc/os-release; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium fonts-dejavu-core >/dev/null
  else
    node_modules/.bin/playwright-core install --no-shell chromium
  fi
fi
ln -sf "$(find_chromium)" build/chromium
