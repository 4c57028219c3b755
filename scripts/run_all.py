"""Run every numbered script in order: the same as `mailframe run`."""

import sys

import mailframe as mf

mf.workflow.main(["run", *sys.argv[1:]])
