"""Checks of the library's code for targets that this machine cannot run."""
