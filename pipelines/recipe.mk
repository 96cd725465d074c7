# What the recipes that work in a folder OUT have in common.
#
# Make cannot have spaces in its targets' names, so such a recipe runs twice: once to check its
# settings and enter OUT, and once more from there, with INSIDE set. Before including this file,
# it names in LITERAL the variables that its commands read from the environment.

SHELL := bash
.SHELLFLAGS := -e -u -o pipefail -c
.ONESHELL:
.DELETE_ON_ERROR:
MAKEFLAGS += --no-builtin-rules --no-print-directory

# Neither make nor a shell reads these as code, so any character is safe in them.
$(foreach name,OUT $(LITERAL),$(eval override export $(name) := $$(value $(name))))
MAKEOVERRIDES :=

ifndef INSIDE
export RECIPE := $(realpath $(firstword $(MAKEFILE_LIST)))
# Where the tools are not on the path, those of the checkout or of the installed tree serve.
HERE := $(dir $(lastword $(MAKEFILE_LIST)))
export PATH := $(PATH):$(abspath $(HERE)../build/bin):$(abspath $(HERE)../../bin)
endif

# $(call find_videos,NAME) sets FOLDER to the whole path of the folder that the variable names.
# A recipe that takes other files says what they are in CONTENTS.
define find_videos
test -d "$$$(1)" || { echo '$(1) must name a folder of $(or $(CONTENTS),videos)' >&2; exit 2; }
export FOLDER=$$(realpath -- "$$$(1)")
endef

# $(call enter_out,SETTINGS,PATTERN) refuses new settings once a file in OUT matches the pattern.
define enter_out
mkdir -p -- "$$OUT"
CDPATH= cd -- "$$OUT"
now="$(1)"
if [ "$$(cat settings 2>/dev/null)" != "$$now" ]; then
	if compgen -G '$(2)' >/dev/null; then
		printf '%s has other videos or settings; name another OUT\n' "$$OUT" >&2
		exit 2
	fi
	draft=.settings.$$HOSTNAME.$$$$
	printf '%s\n' "$$now" >"$$draft"
	mv "$$draft" settings
fi
endef
