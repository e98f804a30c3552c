# The replayer is static, and Fedora has no klibc. "--with musl" makes it a sixth of the size.
%bcond_with musl

Name:           bootwarm
Version:        0.1.0
Release:        1%{?dist}
Summary:        Boot prefetcher for slow disks
# The LGPL covers glibc, which is linked into the replayer.
License:        MIT%{!?with_musl: AND LGPL-2.1-or-later}
Source0:        %{name}-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64

BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  scdoc
BuildRequires:  pkgconfig(blkid)
BuildRequires:  pkgconfig(com_err)
BuildRequires:  pkgconfig(ext2fs)
BuildRequires:  pkgconfig(json-c)
BuildRequires:  pkgconfig(libelf)
BuildRequires:  pkgconfig(libsquashfs1)
BuildRequires:  pkgconfig(libtraceevent)
BuildRequires:  pkgconfig(libtracefs)
BuildRequires:  pkgconfig(mount)
BuildRequires:  pkgconfig(smartcols)
BuildRequires:  pkgconfig(zlib)
%if %{with musl}
BuildRequires:  musl-gcc
BuildRequires:  musl-libc-static
%else
BuildRequires:  glibc-static
%endif
Requires:       dracut
# Loaded with dlopen(), and only to read a squashfs image.
Suggests:       libsquashfs.so.1()(64bit)

%global settings %{shrink:PREFIX=%{_prefix} LIBDIR=%{_libdir} HOOKS=kernel-install
    REPLAYER_LIBC=%{?with_musl:musl}%{!?with_musl:glibc}}
%global units bootwarm-refresh.service bootwarm-finished.service bootwarm-record.service
%global switch %{_sysconfdir}/dracut.conf.d/50-bootwarm.conf

%description
bootwarm records which file pages and file-system metadata one boot reads. On
later boots a small program in the initramfs reads those blocks in disk order,
starting before the root switch. The list follows updates by itself. It
prefetches large programs too, and draws a report of where a start's disk time
goes.

Installing it changes no boot until "bootwarm enable" is run.

%prep
%autosetup

%build
%set_build_flags
%make_build %{settings}

%install
%make_install %{settings}
chmod 755 %{buildroot}%{_prefix}/lib/dracut/modules.d/50bootwarm/*.sh

# "bootwarm enable" links the units, so no preset applies to them.
%preun
if [ "$1" = 0 ]; then
    if [ -d /run/systemd/system ]; then
        systemctl stop %{units} || :
    fi
    # dracut fails while it is told to add a module that is gone. An image that cannot be rebuilt
    # now still boots, since the replayer in it needs nothing of this package.
    { %{_bindir}/bootwarm disable || %{_bindir}/bootwarm disable --no-rebuild; } >/dev/null || :
fi

# An enabled system's initramfs still holds the last version's replayer.
%posttrans
if [ -e %{switch} ]; then
    %{_bindir}/bootwarm enable >/dev/null || :
fi

# Each trigger runs once per transaction. rpm writes the paths to it, and complains if they are not read.
%transfiletriggerin -- /usr /etc /opt /lib
cat >/dev/null
%{_bindir}/bootwarm refresh --hook || :

%transfiletriggerpostun -- /usr /etc /opt /lib
cat >/dev/null
[ ! -x %{_bindir}/bootwarm ] || %{_bindir}/bootwarm refresh --hook || :

%files
%license LICENSE
%doc README.md CHANGELOG.md docs/*.md docs/*.png docs/*.svg
%{_bindir}/bootwarm
%{_libdir}/bootwarm/
%{_prefix}/lib/dracut/modules.d/50bootwarm/
%{_prefix}/lib/kernel/install.d/95-bootwarm.install
%{_prefix}/lib/systemd/system/bootwarm-*.service
%{_prefix}/lib/systemd/user/bootwarm-replay@.service
%{_datadir}/bash-completion/completions/bootwarm
%{_datadir}/bootwarm/
%{_mandir}/man5/bootwarm*.5*
%{_mandir}/man8/bootwarm.8*

%changelog
* Tue Dec 29 2026 The bootwarm authors <maintainers@bootwarm.invalid> - 0.1.0-1
- First release as an RPM.
