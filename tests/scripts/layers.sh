#!/bin/sh
# Each layer of the engine includes only the layers below it. The toolkit has no include path to any.
cd "$(dirname "$0")/../../src" || exit 1
status=0
check() {
  if grep -rnE '#include "(\.\./|[a-z]+/)' "$1" | grep -vE "#include \"(weft|$1|$2)/"; then status=1; fi
}
check core core
check backend core
check ir core
check io core
check team core
check links team
check exec 'core|backend|ir'
check graph 'core|ir|exec|io'
if grep -rnE '#include "(\.\./)+(core|backend|ir|exec|graph|io|team)/' nn optim nmt cli; then status=1; fi
exit $status
