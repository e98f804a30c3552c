# `make deb` and `make rpm`. See docs/packaging.md.

SOURCE_TREE = $(filter-out build $(BUILD),$(wildcard *))
# debian/rules and the spec file set these themselves.
UNSET_SETTINGS := unset MAKEFLAGS BUILD DESTDIR PREFIX LIBDIR HOOKS REPLAYER_LIBC

.PHONY: deb rpm

# Built from a copy, since dpkg-buildpackage litters its tree and writes into the folder above.
deb:
	@tests/install-packages build deb
	@mkdir -p $(BUILD)
	work=$$(mktemp -d) && trap 'rm -rf "$$work"' EXIT && mkdir "$$work/bootwarm" && \
		cp -R $(SOURCE_TREE) "$$work/bootwarm" && \
		(cd "$$work/bootwarm" && $(UNSET_SETTINGS) && dpkg-buildpackage --build=binary --no-sign) && \
		cp "$$work"/bootwarm_*.deb $(BUILD)

rpm:
	@mkdir -p $(BUILD)
	work=$$(mktemp -d) && trap 'rm -rf "$$work"' EXIT && \
		tar --create --gzip --file="$$work/bootwarm-$(VERSION).tar.gz" \
			--transform='s|^|bootwarm-$(VERSION)/|S' $(SOURCE_TREE) && \
		($(UNSET_SETTINGS) && rpmbuild -bb --define "_topdir $$work" --define "_sourcedir $$work" \
			$(RPMBUILD_FLAGS) rpm/bootwarm.spec) && \
		cp "$$work"/RPMS/*/bootwarm-$(VERSION)-*.rpm $(BUILD)
