#!/bin/sh
dd if=/dev/vda of=/dev/null iflag=direct status=none bs=4096 count=1 skip=@mounted@
