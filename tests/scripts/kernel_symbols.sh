#!/bin/sh
# Code compiled for one instruction set must export nothing but its table: the linker could pick a
# shared inline function from there for every caller, and crash older CPUs.
# Usage: kernel_symbols.sh OBJECT...
checked=0
for object in "$@"; do
  case $object in */target_*) ;; *) continue ;; esac
  checked=$((checked + 1))
  if nm --demangle --defined-only --extern-only "$object" | grep -v 'kRoutines' | grep -E ' [TWi] '; then exit 1; fi
done
[ "$checked" -ge 3 ]
