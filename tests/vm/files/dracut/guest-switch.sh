#!/bin/sh
/usr/local/lib/guest/mark switch
