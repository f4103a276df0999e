"""Random kernels, under random schedules, against an interpreter.

`generator` writes kernels, and gives each op its meaning beside its text, so a
new op of the language is one method there. `python -m differential --help`
says how to run it.
"""
