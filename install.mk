# Installing under PREFIX. Included by the top Makefile.
PREFIX ?= /usr/local

.PHONY: install uninstall

install: all ## Install under PREFIX (default /usr/local)
	install -D -m 755 $(BUILD)/vramtrace $(DESTDIR)$(PREFIX)/bin/vramtrace
	install -D -m 755 $(BUILD)/libvramtrace.so $(DESTDIR)$(PREFIX)/lib/libvramtrace.so
	install -D -m 644 include/vramtrace/vramtrace.h $(DESTDIR)$(PREFIX)/include/vramtrace/vramtrace.h
	$(if $(DESTDIR),,-ldconfig)

uninstall: ## Remove what install put there
	rm -f $(DESTDIR)$(PREFIX)/bin/vramtrace $(DESTDIR)$(PREFIX)/lib/libvramtrace.so
	rm -fd $(DESTDIR)$(PREFIX)/include/vramtrace/vramtrace.h $(DESTDIR)$(PREFIX)/include/vramtrace
	$(if $(DESTDIR),,-ldconfig)
