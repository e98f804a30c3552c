"""The benchmark: a Debian desktop, booted from simulated disks with and without prefetch."""
