"""Whole denoising jobs: arrays, files and folders."""
