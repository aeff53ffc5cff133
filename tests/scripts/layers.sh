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
check marian 'graph'
if grep -rn 'ExpressionGraph' core backend ir exec; then status=1; fi

# Only weft.h includes what is there for Marian's programs, and only their own sources include weft.h.
if grep -rnE '#include ["<]weft/marian/' . ../include ../python/src | grep -v '^\.\./include/weft/weft\.h:'; then status=1; fi
if grep -rnE '#include ["<]weft/weft\.h' . ../include ../python/src | grep -v '^\./marian/'; then status=1; fi
if grep -rnE '#include "(\.\./)+(core|backend|ir|exec|graph|io|team)/' nn optim nmt cli server; then status=1; fi

# The server translates through the public API, and shares only the toolkit's lowest layers.
check server 'api|network|text|options|log|documents|tokens'
if grep -rn '#include "tokens/' server | grep -v 'tokens/languages.h'; then status=1; fi

# The toolkit's folders form layers too.
cd nmt || exit 1
check text text
check options text
check documents text
check log 'text|options'
check store 'text|options'
check tokens 'text|options|store'
check prose text
check model model
check arch 'text|options|store|tokens|model'
check search 'text|options'
check system 'text|options|store|tokens|model|arch|search'
check memories 'text|documents|tokens'
check data 'text|documents|prose|options|tokens|memories|system'
check align 'tokens|data'
check translate 'text|documents|prose|options|log|tokens|search|system|data'
check generate 'text|options|log|tokens|search|system|data'
check evaluate 'text|options|log|store|system'
check convert 'text|options|log|store|tokens|memories|system|align|evaluate'
check train 'text|prose|options|log|store|tokens|search|system|data'
check distil 'text|documents|prose|options|log|store|tokens|memories|system|data|align|train'

# Flags are parsed once, into the structs of options/parsed. Only an architecture reads its own, and
# three files rank those that a model brings.
if grep -rnE '\.get(List)?<[^(]*\([^)]|(options|given)\.(has|isInherited)\(' . |
  grep -vE '^\./(options/|arch/|store/(package|marian_config)\.cpp|system/settings\.cpp)'; then
  status=1
fi
exit $status
