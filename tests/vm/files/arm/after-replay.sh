#!/bin/sh
# First, so that a replayer which did not wait for its reads is found with pages missing.
fincore --raw --noheadings --output PAGES,FILE "$NEWROOT"/data/* | sed 's/^/cached: /'
dd if=/dev/vda of=/dev/null iflag=direct status=none bs=4096 count=1 skip=@switch@
