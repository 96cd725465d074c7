# Installing and packaging. The tools find the models and the plug-ins from their own folder, so
# the installed tree can be moved whole.
PREFIX ?= /usr/local
install uninstall: export PREFIX := $(PREFIX)

RELEASE := psi-$(VERSION)
TARBALL := $(BUILD)/$(RELEASE).tar.gz

# The build folder has the recipes where an installed tree has them, so one example serves both.
RECIPES := $(patsubst pipelines/%,$(BUILD)/share/psi/%,$(wildcard pipelines/*))
all: $(RECIPES)
$(RECIPES): $(BUILD)/share/psi/%: | pipelines/%
	$(SAY) ln -sfrT $| $@

# It has the encoder too, once that is fetched, so that `sudo make install` finds the builder's.
ENCODER ?= $(or $(PSI_ENCODER),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/psi/dinov2-small)
all: $(BUILD)/share/psi/dinov2-small
$(BUILD)/share/psi/dinov2-small: export ENCODER := $(ENCODER)
$(BUILD)/share/psi/dinov2-small:
	@mkdir -p $(@D); [ ! -f "$$ENCODER/model.safetensors" ] || ln -sfT -- "$$(realpath -- "$$ENCODER")" $@

.PHONY: install uninstall dist deb
install: all
	tools/install put $(BUILD)

uninstall:
	tools/install remove $(BUILD)

# Of the last commit, so that no stray file is published.
dist:
	@mkdir -p $(BUILD)
	git archive --prefix=$(RELEASE)/ -o $(TARBALL) HEAD

# The package is built apart, with Debian's own flags.
deb: dist
	rm -rf $(BUILD)/deb && mkdir $(BUILD)/deb && tar -xzf $(TARBALL) -C $(BUILD)/deb
	cd $(BUILD)/deb/$(RELEASE) && MAKEFLAGS= dpkg-buildpackage --build=binary --no-sign
	rm -rf $(BUILD)/deb/$(RELEASE)
