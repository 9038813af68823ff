#!/bin/sh
# Usage: demo.sh PATH_OF_REFUND_DESK
set -eu

desk=$1
here=$(dirname "$0")
state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT

echo "1. A script refunds the lost and damaged orders in orders.csv. Refunds over 100 need approval."
"$desk" "$state" "$here/data" start "$here/refunds.ts"

echo "2. That process has ended. A new one decides, and resumes the run."
"$desk" "$state" "$here/data" decide A-105

echo "3. What the payment provider was asked to pay:"
sed 's/^/  /' "$state/payments.log"

paid=$(cut -d '"' -f 2 "$state/payments.log" | sort | tr '\n' ' ')
if [ "$paid" != "A-101 A-103 A-104 A-107 A-108 " ]; then
  echo "That is wrong: each of A-101, A-103, A-104, A-107 and A-108 should be there once." >&2
  exit 1
fi
echo "Each refund happened once, and the denied one not at all."
