"""Threads, the checkpoint for Ctrl-C and progress, and native memory."""
