"""The commands that write to a library. They hold its rules, whichever path submits them.

A command writes the same fields whatever the library holds, so under `LastWriteWinsPolicy` the
result does not depend on arrival order. Facts that depend on the current state, such as whether a
rating is the first, are therefore command attributes, which the submitter determines.
"""
