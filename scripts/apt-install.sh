#!/bin/sh
# Installs Debian packages for the tests, which start their own servers: no package's service is started.
set -eu

policy=/usr/sbin/policy-rc.d
if [ ! -e "$policy" ]; then
  trap 'rm -f "$policy"' EXIT
  trap 'exit 1' HUP INT TERM
  printf '#!/bin/sh\nexit 101\n' >"$policy"
  chmod 755 "$policy"
fi

had_prometheus=$(command -v prometheus || true)
export DEBIAN_FRONTEND=noninteractive
apt-get update -qq
apt-get install -y -qq --no-install-recommends "$@"

# It would listen on every address from the next boot.
if [ -z "$had_prometheus" ] && command -v prometheus >/dev/null && command -v systemctl >/dev/null; then
  systemctl --quiet disable prometheus.service
fi
