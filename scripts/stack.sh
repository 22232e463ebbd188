#!/bin/sh
# Runs the CDK on cutover's stack, from the root of a release archive. In a clone, use make.
set -eu

action=${1:-}
case $action in
synth | bootstrap | diff | deploy | destroy) shift ;;
*)
	echo "usage: $0 synth | bootstrap | diff | deploy | destroy [flags for the CDK CLI]" >&2
	echo "It reads cutover.yaml in this folder, or the file that CUTOVER_CONFIG names." >&2
	exit 2
	;;
esac

home=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
if [ ! -x "$home/cutover-stack" ]; then
	echo "There is no cutover-stack beside $0. Run it from an unpacked release archive; in a clone, use make." >&2
	exit 2
fi

CUTOVER_CONFIG=${CUTOVER_CONFIG:-cutover.yaml}
if [ ! -f "$CUTOVER_CONFIG" ]; then
	echo "There is no $CUTOVER_CONFIG. Start from $home/examples/fargate/cutover.yaml." >&2
	exit 2
fi
case $CUTOVER_CONFIG in
/*) ;;
*) CUTOVER_CONFIG=$PWD/$CUTOVER_CONFIG ;;
esac
export CUTOVER_CONFIG

out=$PWD/cdk.out
cd "$home"
case $action in
synth)
	# The app alone needs no account.
	CDK_OUTDIR=$out ./cutover-stack
	echo "Synthesized $CUTOVER_CONFIG into $out"
	exit
	;;
deploy)
	# This takes up the table that an earlier installation left.
	set -- --import-existing-resources "$@"
	;;
esac
export CDK_DISABLE_CLI_TELEMETRY=true CDK_DISABLE_VERSION_CHECK=1 npm_config_update_notifier=false
exec npx --yes aws-cdk@@CDK_VERSION@ --no-notices --output "$out" "$action" "$@"
