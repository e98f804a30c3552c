# Another package, which replaces a file that every boot of the guest reads.
Name:           other
Version:        1
Release:        1
Summary:        A rebuilt program
License:        MIT

%description
Holds the file that the macro "program" names, as /usr/sbin/nginx.

%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none

%install
install -D %{program} %{buildroot}/usr/sbin/nginx

%files
/usr/sbin/nginx
