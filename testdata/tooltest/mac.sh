#!/bin/sh
# Stands in for a program of macOS. It records its call in NAME.args, NAME.stdin and NAME.locale. Then it fails with
# NAME.err, or prints NAME.out and copies NAME.file to its last argument, where those exist.
printf '%s\n' "$@" >"$0.args"
printf '%s' "$LANG" >"$0.locale"
cat >"$0.stdin"
if [ -f "$0.err" ]; then cat "$0.err" >&2; exit 1; fi
if [ -f "$0.cjs" ]; then exec node "$0.cjs" "$@"; fi
if [ -f "$0.out" ]; then cat "$0.out"; fi
for last; do :; done
if [ -f "$0.file" ]; then cp "$0.file" "$last"; fi
