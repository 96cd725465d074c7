# Installing. The tools find the starter and the plug-ins from their own folder, so the installed
# tree can be moved whole.
PREFIX ?= /usr/local
DESTINATION = $(DESTDIR)$(PREFIX)

.PHONY: install
install: all
	install -D -t "$(DESTINATION)/bin" $(TOOLS)
	install -D -m 644 -t "$(DESTINATION)/share/psi" models/starter.safetensors pipelines/*.mk
	install -D -m 644 -t "$(DESTINATION)/share/doc/psi" README.md CHANGELOG.md LICENSE
	install -D -m 644 -t "$(DESTINATION)/share/psi/python" python/*.py
	install -D -m 644 -t "$(DESTINATION)/share/psi/python/psi_benchmarks" python/psi_benchmarks/*.py
	chmod 755 "$(DESTINATION)/share/psi/python/psi_convert.py"
	ln -sf ../share/psi/python/psi_convert.py "$(DESTINATION)/bin/psi-convert"
	for section in 1 5 7; do \
		install -D -m 644 -t "$(DESTINATION)/share/man/man$$section" man/*.$$section || exit; done
	set -- $(BUILD)/lib/psi/*.so; if [ -f "$$1" ]; then install -D -m 644 -t "$(DESTINATION)/lib/psi" "$$@"; fi
