#!/bin/sh
# Passes the table of contrast.sh on, and adds a line for each score that fell from before to after:
# for motion by any amount, and for the others by more than its interval allows.
# Usage: verdict.sh <TABLE
LC_ALL=C awk '
{ print }
/before to after/ && (/^Motion/ ? $(NF - 3) <= 0 : $NF < 0) {
    sub(/:.*/, "")
    worse = worse "The model got worse at this: " $0 ".\n"
}
END { printf "\n%s", worse ? worse : "The model got better on the held-out videos.\n" }'
